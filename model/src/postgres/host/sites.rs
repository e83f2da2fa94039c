//! The engine's sites for the lines of the tree, which decide what a trace shows.

use walbuf::checking::{PageUse, Site, SiteDescription, SiteKind};

use crate::postgres::host::places::{PlaceId, Places};

/// What a line does. A trace shows a quiet load only if it is stale, and a quiet barrier only if it is
/// weakened.
#[derive(Clone, Copy)]
pub enum Act {
    Load,
    QuietLoad,
    Store,
    QuietStore,
    Update,
    QuietUpdate,
    /// A read-modify-write that leaves the value as it is.
    Peek,
    Fence,
    QuietFence,
    ZeroPage,
    FillPage,
    CopyPage,
    TakeLock,
    ReleaseLock,
    TakeSpinlock,
}

const ACTS: usize = Act::TakeSpinlock as usize + 1;

pub struct Sites {
    places: &'static Places,
    /// By place, and then by act.
    made: Vec<Option<Box<[Option<Site>; ACTS]>>>,
}

impl Sites {
    pub fn new(places: &'static Places) -> Self {
        Self { places, made: vec![None; places.count()] }
    }

    #[inline]
    pub fn get(&mut self, id: PlaceId, act: Act) -> Site {
        let made = self.made[id].as_ref().and_then(|sites| sites[act as usize]);
        made.unwrap_or_else(|| self.make(id, act))
    }

    #[cold]
    fn make(&mut self, id: PlaceId, act: Act) -> Site {
        let place = self.places.get(id);
        let site = |kind| match id {
            0 => SiteDescription::new("scenario", kind, place.function),
            _ => SiteDescription::new(place.to_string().leak(), kind, place.function)
                .at(place.file, place.line),
        };
        let description = match act {
            Act::Load => site(SiteKind::Load).key(),
            Act::QuietLoad => site(SiteKind::Load).hidden(),
            Act::Store => site(SiteKind::Store).key(),
            Act::QuietStore => site(SiteKind::Store).hidden(),
            Act::Update => site(SiteKind::Update).key(),
            Act::QuietUpdate => site(SiteKind::Update).hidden(),
            Act::Peek => site(SiteKind::Update).says("sees {assignment}, in an atomic operation").key(),
            Act::Fence => site(SiteKind::Fence).key(),
            Act::QuietFence => site(SiteKind::Fence).hidden(),
            Act::ZeroPage => site(SiteKind::Store).page(PageUse::Zero).key(),
            Act::FillPage => site(SiteKind::Store).page(PageUse::Fill).key(),
            Act::CopyPage => site(SiteKind::Load).page(PageUse::Copy).key(),
            Act::TakeLock => site(SiteKind::Update).says("takes {var}").key(),
            Act::ReleaseLock => site(SiteKind::Update).says("releases {var}").key(),
            Act::TakeSpinlock => site(SiteKind::Lock).hidden(),
        };
        let site = Site::new(Box::leak(Box::new(description)));
        *self.made[id].get_or_insert_default()[act as usize].insert(site)
    }
}
