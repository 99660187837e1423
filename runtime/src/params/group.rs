//! [`Group`]: a place in the frame.

/// A named list of systems and groups, with a playback point at its beginning and at its end.
///
/// A group of your own is added as a system is: `schedule.add(Group::SIMULATION, AI.before(movement))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group(pub(crate) &'static str);

impl Group {
    /// Each of its systems runs once, at the next update, and sees the commands of those before it.
    pub const STARTUP: Self = Self("Startup");
    /// The whole of an update. It holds the groups below, in this order.
    pub const FRAME: Self = Self("Frame");
    /// Input, streaming and whatever else the frame starts from.
    pub const INITIALIZATION: Self = Self("Initialization");
    /// Runs once for each fixed step that is due: perhaps several times in a frame, or not at all.
    pub const FIXED_STEP: Self = Self("FixedStep");
    /// The game.
    pub const SIMULATION: Self = Self("Simulation");
    /// Computes `LocalToWorld`.
    pub const TRANSFORM: Self = Self("Transform");
    /// Rendering and sound.
    pub const PRESENTATION: Self = Self("Presentation");

    /// The group of this name.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }
}
