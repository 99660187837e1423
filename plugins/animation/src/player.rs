//! [`Player`]: choosing what an animator plays.

use subscene_runtime::prelude::*;
use subscene_runtime::{BlobHandle, Error};

use crate::{Animator, FollowsJoint, Name, Playback, Rig, RigView};

/// A weight too small to see in a pose.
const FAINTEST_WEIGHT: f32 = 0.001;

/// Why a [`Player`] could not do what it was asked. Nothing has changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlayError {
    /// The entity is gone, or has no [`Animator`].
    #[error(transparent)]
    World(#[from] Error),
    /// The world does not hold the animator's rig.
    #[error("the world does not hold this animator's rig")]
    NoRig,
    /// The rig has nothing of that name.
    #[error("this animator has no {kind} `{name}`; it has {known}")]
    #[non_exhaustive]
    Unknown {
        /// `clip`, `layer` or `joint`.
        kind: &'static str,
        /// What was asked for.
        name: String,
        /// Some that it has, the most alike first.
        known: String,
    },
    /// A weight is negative, or a number is not finite.
    #[error("a weight or a number of seconds must be 0 or more, and this is {0}")]
    BadNumber(f32),
}

fn unknown<'k>(kind: &'static str, name: &str, known: impl Iterator<Item = &'k str>) -> PlayError {
    const MOST_LISTED: usize = 8;
    let mut known: Vec<_> = known.filter(|known| !known.is_empty()).collect();
    known.sort_by_key(|known| {
        let alike = known.chars().zip(name.chars()).take_while(|(one, other)| one.eq_ignore_ascii_case(other));
        std::cmp::Reverse(alike.count())
    });
    let mut listed: Vec<_> =
        known.iter().take(MOST_LISTED).map(|known| format!("`{}`", known.escape_debug())).collect();
    match known.len() {
        0 => listed.push("none".into()),
        count if count > MOST_LISTED => listed.push(format!("and {} more", count - MOST_LISTED)),
        _ => {}
    }
    PlayError::Unknown { kind, name: name.into(), known: listed.join(", ") }
}

fn check(number: f32) -> Result<(), PlayError> {
    if number.is_finite() && number >= 0.0 { Ok(()) } else { Err(PlayError::BadNumber(number)) }
}

/// Changes what one layer of an animator plays. It starts on the base layer.
///
/// ```
/// use subscene_animation::{Animator, PlayError, Playback, Player};
/// use subscene_runtime::prelude::*;
///
/// fn celebrate(crowd: Query<(&Animator, &mut Buffer<Playback>)>, blobs: &Blobs) -> Result<(), PlayError> {
///     for (animator, playbacks) in crowd {
///         let mut player = Player::new(animator, playbacks, blobs)?;
///         player.cross_fade("Idle", 0.3)?;
///         player.layer("Arms")?.cross_fade("Wave", 0.1)?.speed = 2.0;
///     }
///     Ok(())
/// }
/// # Schedule::new().add(Group::SIMULATION, celebrate);
/// ```
pub struct Player<'a> {
    rig: BlobHandle<Rig>,
    playbacks: &'a mut Buffer<Playback>,
    layer: Name,
}

impl<'a> Player<'a> {
    /// For a system.
    pub fn new(animator: &Animator, playbacks: &'a mut Buffer<Playback>, blobs: &Blobs) -> Result<Self, PlayError> {
        let rig = blobs.handle(animator.rig).ok_or(PlayError::NoRig)?;
        Ok(Self { rig, playbacks, layer: Rig::BASE_LAYER })
    }

    /// For code that has the world.
    pub fn of(world: &'a mut World, animator: Entity) -> Result<Self, PlayError> {
        let rig = world.blobs().handle(world.get::<Animator>(animator)?.rig).ok_or(PlayError::NoRig)?;
        Ok(Self { rig, playbacks: world.get_mut(animator)?, layer: Rig::BASE_LAYER })
    }

    /// Spawns an entity that follows a joint, to be the `Parent` of a sword. It is not in the animator's linked group.
    pub fn socket(world: &mut World, animator: Entity, joint: &str) -> Result<Entity, PlayError> {
        let rig = world.blob(world.get::<Animator>(animator)?.rig).ok_or(PlayError::NoRig)?;
        if rig.joint(joint).is_none() {
            return Err(unknown("joint", joint, rig.joint_names()));
        }
        let place = (LocalTransform::IDENTITY, PostTransformMatrix::default(), LocalToWorld::default());
        Ok(world.spawn((FollowsJoint::new(animator, Name::of(joint)), Parent { entity: animator }, place))?)
    }

    /// Its joints and clips.
    pub fn rig(&self) -> RigView<'_> {
        self.rig.get()
    }

    /// A player for one of the `layers` that the scene gave this animator.
    pub fn layer(&mut self, name: &str) -> Result<Player<'_>, PlayError> {
        let layers = self.rig.get().layers;
        if !layers.iter().any(|layer| layer.name == name) {
            return Err(unknown("layer", name, layers.iter().map(|layer| layer.name)));
        }
        Ok(Player { rig: self.rig.clone(), playbacks: self.playbacks, layer: Name::of(name) })
    }

    /// Stops all else on this layer at once, and plays a clip from its start.
    pub fn play(&mut self, clip: &str) -> Result<&mut Playback, PlayError> {
        let playback = self.fresh(clip)?;
        self.playbacks.retain(|other| other.layer != self.layer);
        let position = self.add(playback);
        Ok(&mut self.playbacks[position])
    }

    /// Fades a clip in, and all else on this layer out. If that is what the layer is doing or has done, nothing changes, so it can be
    /// called in every frame.
    pub fn cross_fade(&mut self, clip: &str, seconds: f32) -> Result<&mut Playback, PlayError> {
        self.fade(&[(clip, 1.0)], seconds, false)?;
        Ok(self.playback(clip).expect("it is fading in"))
    }

    /// Fades to a mix of clips, which keep in step so that the feet of a walk and a run land together. Call it in every frame as the
    /// weights change.
    pub fn blend(&mut self, weights: &[(&str, f32)], seconds: f32) -> Result<(), PlayError> {
        self.fade(weights, seconds, true)
    }

    /// Sets one clip's weight at once, and starts it if need be. The layer's other clips stay as they are.
    pub fn set_weight(&mut self, clip: &str, weight: f32) -> Result<&mut Playback, PlayError> {
        check(weight)?;
        let fresh = self.fresh(clip)?;
        let position = self.position_of(fresh.clip).unwrap_or_else(|| self.add(fresh));
        let playback = &mut self.playbacks[position];
        playback.weight = weight;
        playback.fade_rate = 0.0;
        Ok(playback)
    }

    /// Fades out all on this layer, so that what is below it shows. Below the base layer is the pose at rest.
    pub fn fade_out(&mut self, seconds: f32) -> Result<(), PlayError> {
        self.fade(&[], seconds, false)
    }

    /// A clip that is on this layer: to read its time, or to change its speed.
    pub fn playback(&mut self, clip: &str) -> Option<&mut Playback> {
        self.position_of(Name::of(clip)).map(|position| &mut self.playbacks[position])
    }

    fn position_of(&self, clip: Name) -> Option<usize> {
        self.playbacks.iter().rposition(|playback| playback.layer == self.layer && playback.clip == clip)
    }

    fn fresh(&self, clip: &str) -> Result<Playback, PlayError> {
        let rig = self.rig.get();
        let entry = rig.entry(Name::of(clip)).ok_or_else(|| unknown("clip", clip, rig.clip_names()))?;
        Ok(Playback::new(Name::of(clip), self.layer, entry.looping))
    }

    fn add(&mut self, playback: Playback) -> usize {
        self.playbacks.push(playback);
        self.playbacks.len() - 1
    }

    /// Makes the wanted playbacks keep in step with each other, and with those of this layer that already do.
    fn bring_into_step(&mut self, wanted: &[(usize, f32)]) {
        let rig = self.rig.get();
        let duration_of = |playback: &Playback| rig.entry(playback.clip).map_or(0.0, |entry| entry.duration);
        let is_member = |position: usize, playback: &Playback| {
            let is_wanted = wanted.iter().any(|(at, _)| *at == position);
            playback.layer == self.layer && (playback.is_synced || is_wanted)
        };

        // The heaviest leads, as a jump in its time would show most. A clip of one frame has no phase to lead with.
        let mut leader: Option<Playback> = None;
        for (position, playback) in self.playbacks.iter().enumerate() {
            let is_heaviest = leader.is_none_or(|leader| playback.weight > leader.weight);
            if is_heaviest && is_member(position, playback) && duration_of(playback) > 0.0 {
                leader = Some(*playback);
            }
        }

        for (position, playback) in self.playbacks.iter_mut().enumerate() {
            if !is_member(position, playback) {
                continue;
            }
            // A time that is in step is left alone, as rounding could move it across an event.
            if let Some(leader) = leader
                && !(leader.is_synced && playback.is_synced)
            {
                playback.time = leader.time * (duration_of(playback) / duration_of(&leader));
            }
            playback.is_synced = true;
        }
    }

    fn fade(&mut self, weights: &[(&str, f32)], seconds: f32, is_synced: bool) -> Result<(), PlayError> {
        check(seconds)?;
        for &(clip, weight) in weights {
            check(weight)?;
            self.fresh(clip)?;
        }
        // The position and the weight of each that is wanted.
        let mut wanted = Vec::new();
        for &(clip, weight) in weights {
            let fresh = Playback { weight: 0.0, ..self.fresh(clip)? };
            // A walk that is fading out is taken up where it is. A blow starts again.
            let can_go_on = |position: &usize| {
                let known = &self.playbacks[*position];
                known.looping || known.final_weight() > 0.0
            };
            let position = match self.position_of(fresh.clip).filter(can_go_on) {
                Some(position) => position,
                None if weight > 0.0 => self.add(fresh),
                None => continue,
            };
            if !is_synced {
                self.playbacks[position].is_synced = false;
            }
            wanted.push((position, weight));
        }
        if is_synced {
            self.bring_into_step(&wanted);
        }
        self.retime(&wanted, seconds);
        Ok(())
    }

    /// If any weight has a new target, all set out afresh. Were one to arrive before the others, their sum would dip below 1, and the
    /// pose at rest would show.
    fn retime(&mut self, wanted: &[(usize, f32)], seconds: f32) {
        let target_of =
            |position| wanted.iter().filter(|(at, _)| *at == position).map(|(_, weight)| weight).sum::<f32>();
        let on_layer: Vec<_> = (0..self.playbacks.len()).filter(|at| self.playbacks[*at].layer == self.layer).collect();
        if seconds > 0.0 && on_layer.iter().all(|at| self.playbacks[*at].final_weight() == target_of(*at)) {
            return;
        }
        // A blend that changes in every frame starts each fade again, so a weight only ever loses a share of what is left. A clip
        // that nobody can see would send its events for hundreds of frames. The heaviest takes its weight, which keeps the sum.
        let weight_at = |at: &usize| self.playbacks[*at].weight;
        let heaviest = on_layer.iter().copied().max_by(|one, other| weight_at(one).total_cmp(&weight_at(other)));
        let Some(heaviest) = heaviest else { return };
        for &position in &on_layer {
            let weight = self.playbacks[position].weight;
            if target_of(position) == 0.0 && (0.0..FAINTEST_WEIGHT).contains(&weight) {
                self.playbacks[position].weight = 0.0;
                self.playbacks[heaviest].weight += weight;
            }
        }
        for position in on_layer {
            self.playbacks[position].fade_to(target_of(position), seconds);
        }
    }
}
