//! Hints for a name that matched nothing.

/// Beyond this many candidates the search stops, so that a scene full of bad names fails quickly.
const MOST_CANDIDATES: usize = 2000;

/// Suggests the nearest candidate, if one is near.
pub fn did_you_mean(name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let name = name.to_lowercase();
    let tolerance = name.chars().count().div_ceil(3).min(8);
    let scored = candidates.into_iter().take(MOST_CANDIDATES).filter_map(|candidate| {
        let candidate = candidate.as_ref();
        let comparable = candidate.len().abs_diff(name.len()) <= 4 * tolerance && name.len() <= 512;
        let distance = comparable.then(|| strsim::osa_distance(&name, &candidate.to_lowercase()))?;
        (distance <= tolerance).then(|| (distance, candidate.to_owned()))
    });
    scored.min().map(|(_, nearest)| format!("did you mean `{nearest}`?"))
}

/// Suggests the nearest candidate, or else lists the first few.
pub fn one_of(name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let candidates: Vec<_> = candidates.into_iter().take(MOST_CANDIDATES).collect();
    did_you_mean(name, &candidates).or_else(|| {
        let mut listed: Vec<_> =
            candidates.iter().take(16).map(|candidate| format!("`{}`", candidate.as_ref())).collect();
        listed.extend(candidates.get(16).map(|_| "…".into()));
        (!listed.is_empty()).then(|| format!("expected one of {}", listed.join(", ")))
    })
}
