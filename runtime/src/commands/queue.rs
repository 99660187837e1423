//! [`Queue`]: actions of many types, end to end in one allocation.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::action::Action;

#[repr(C, align(16))]
struct Word(MaybeUninit<[u8; 16]>);

/// It takes the word before each action.
#[derive(Clone, Copy)]
struct Header {
    /// Gives the action's address its type back.
    as_action: fn(*mut Word) -> *mut dyn Action,
    /// How many words the action takes.
    words: usize,
}

#[derive(Default)]
pub struct Queue {
    /// Each header is followed by a valid action of the type that it is for, which the queue owns.
    words: Vec<Word>,
    len: usize,
    actions: PhantomData<Box<dyn Action>>,
}

/// The action whose header is at `position`, and the position of the next header.
///
/// # Safety
///
/// A header is there.
#[inline]
unsafe fn action_at(words: *mut Word, position: usize) -> (*mut dyn Action, usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let header = words.add(position).cast::<Header>().read();
        ((header.as_action)(words.add(position + 1)), position + 1 + header.words)
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn push<A: Action + 'static>(&mut self, action: A) {
        if align_of::<A>() <= align_of::<Word>() {
            self.push_aligned(action)
        } else {
            self.push_aligned(Box::new(action))
        }
    }

    #[inline]
    fn push_aligned<A: Action + 'static>(&mut self, action: A) {
        const { assert!(size_of::<Header>() <= size_of::<Word>()) };
        assert!(align_of::<A>() <= align_of::<Word>());
        let words = size_of::<A>().div_ceil(size_of::<Word>());
        let header = Header { as_action: |address| address.cast::<A>(), words };
        self.words.reserve(1 + words);
        let start = self.words.len();
        // SAFETY: there is room for both, a word is aligned for either, and any bytes are a valid word.
        unsafe {
            let room = self.words.as_mut_ptr().add(start);
            room.cast::<Header>().write(header);
            room.add(1).cast::<A>().write(action);
            self.words.set_len(start + 1 + words);
        }
        self.len += 1;
    }

    /// Moves the other's actions to the end of this.
    pub fn append(&mut self, other: &mut Self) {
        self.words.append(&mut other.words);
        self.len += std::mem::take(&mut other.len);
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Action> {
        let mut position = 0;
        (0..self.len).map(move |_| {
            // SAFETY: there are `len` headers, each straight after the last action. Nothing is written through the pointer.
            unsafe {
                let (action, next) = action_at(self.words.as_ptr().cast_mut(), position);
                position = next;
                &*action
            }
        })
    }

    /// Lends out each action in turn and then drops it. The queue ends up empty, even if `each` panics.
    #[inline]
    pub fn drain(&mut self, mut each: impl FnMut(&mut dyn Action)) {
        /// The actions that have not been dropped yet.
        struct Rest {
            words: *mut Word,
            position: usize,
            end: usize,
        }

        impl Drop for Rest {
            fn drop(&mut self) {
                while self.position < self.end {
                    // SAFETY: a header is at `position`, and the queue has forgotten its action.
                    unsafe {
                        let (action, next) = action_at(self.words, self.position);
                        self.position = next;
                        action.drop_in_place();
                    }
                }
            }
        }

        let end = self.words.len();
        self.len = 0;
        // SAFETY: this only forgets the words. They stay where they are, as `self` is borrowed until `rest` has been dropped.
        unsafe { self.words.set_len(0) };
        let mut rest = Rest { words: self.words.as_mut_ptr(), position: 0, end };
        while rest.position < end {
            // SAFETY: a header is at `position`. `rest` moves past the action before it is dropped, so nothing drops it twice.
            unsafe {
                let (action, next) = action_at(rest.words, rest.position);
                each(&mut *action);
                rest.position = next;
                action.drop_in_place();
            }
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.drain(|_| {});
    }
}
