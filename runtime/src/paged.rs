//! [`Paged`]: a table by entity index, which takes memory only where it has been written.

const PAGE: usize = 1024;

#[derive(Clone, Default)]
pub struct Paged<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
}

impl<T: Copy + Default> Paged<T> {
    /// The default, where nothing has been written.
    #[inline]
    pub fn get(&self, index: u32) -> T {
        match self.pages.get(index as usize / PAGE) {
            Some(Some(page)) => page[index as usize % PAGE],
            _ => T::default(),
        }
    }

    #[inline]
    pub fn get_mut(&mut self, index: u32) -> &mut T {
        let page = index as usize / PAGE;
        if self.pages.len() <= page {
            self.pages.resize_with(page + 1, || None);
        }
        &mut self.pages[page].get_or_insert_with(Self::new_page)[index as usize % PAGE]
    }

    #[cold]
    fn new_page() -> Box<[T; PAGE]> {
        Box::new([T::default(); PAGE])
    }

    /// Every value on the pages that have been written, with its index.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        let pages = self.pages.iter().enumerate().filter_map(|(number, page)| Some((number * PAGE, page.as_ref()?)));
        pages.flat_map(|(first, page)| page.iter().enumerate().map(move |(at, value)| ((first + at) as u32, value)))
    }

    /// True only if nothing has been written from `first` to `last`.
    #[inline]
    pub fn is_blank(&self, first: u32, last: u32) -> bool {
        (first as usize / PAGE..=last as usize / PAGE).all(|page| !matches!(self.pages.get(page), Some(Some(_))))
    }
}
