//! Random operations on a world, and on a plain model of one.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Present;

use crate::support::*;

/// The count of the `Arc` tells whether each value is dropped exactly once.
macro_rules! counted {
    ($($name:ident: $($option:ident),*;)*) => {$(
        #[derive(Component, Clone, PartialEq, Eq, Hash)]
        #[component($($option),*)]
        struct $name(u8, Arc<()>);
    )*};
}
counted! { Note: managed; Mark: sparse; Faction: managed, shared; }
components! { #[component(cleanup)] Ghost { id: u8 } }

#[derive(Clone, Debug, Default, PartialEq)]
struct Model {
    alive: bool,
    health: Option<f32>,
    shield: Option<bool>,
    route: Option<Vec<f32>>,
    team: Option<u8>,
    note: Option<u8>,
    mark: Option<u8>,
    faction: Option<u8>,
    ghost: Option<u8>,
}

fn observe(world: &World, entity: Entity) -> Model {
    Model {
        alive: world.is_alive(entity),
        health: world.get::<Health>(entity).ok().map(|health| health.current),
        shield: world.is_enabled::<Shield>(entity).ok(),
        route: world.get::<Buffer<Waypoint>>(entity).ok().map(|route| route.iter().map(|stop| stop.point.x).collect()),
        team: world.get::<Team>(entity).ok().map(|team| team.id),
        note: world.get::<Note>(entity).ok().map(|note| note.0),
        mark: world.get::<Mark>(entity).ok().map(|mark| mark.0),
        faction: world.get::<Faction>(entity).ok().map(|faction| faction.0),
        ghost: world.get::<Ghost>(entity).ok().map(|ghost| ghost.id),
    }
}

/// A mapped archetype and a copied one.
static BAKED: LazyLock<(Scratch, Library)> = LazyLock::new(|| {
    let pair =
        r#"(components: [Health, Shield, Team(id: 1)], disabled: ["Shield"]), (components: [Waypoint([(), (), ()])]),"#;
    let scratch = Scratch::with_scene(&pair.repeat(140));
    let library = scratch.build();
    (scratch, library)
});

#[derive(Default)]
struct Pair {
    world: World,
    model: BTreeMap<Entity, Model>,
    /// Every handle so far, stale ones too.
    handles: Vec<Entity>,
    count: Arc<()>,
}

impl Pair {
    fn expect(&mut self, entities: impl IntoIterator<Item = Entity>, model: &Model) {
        for entity in entities {
            assert!(self.model.insert(entity, model.clone()).is_none(), "{entity} was given out twice");
            self.handles.push(entity);
        }
    }

    fn create(&mut self, kind: u8, value: u8) {
        let (alive, health) = (Model { alive: true, ..Model::default() }, Health { current: value.into(), max: 0.0 });
        if kind == 0 {
            let scene = self.world.load(&BAKED.1, "main").unwrap();
            let baked = [
                Model { health: Some(100.0), shield: Some(false), team: Some(1), ..alive.clone() },
                Model { route: Some(vec![0.0; 3]), ..alive },
            ];
            return (0..280)
                .for_each(|index| self.expect(self.world.find(scene, &format!("#{index}")), &baked[index % 2]));
        }
        // Large enough that a batch spans chunks.
        components! { Ballast { bytes: [u64; 32] } }
        let batch = std::iter::repeat_n((health, Ballast::default()), usize::from(value));
        let spawned = self.world.spawn_batch(batch).unwrap();
        self.expect(spawned.iter(), &Model { health: Some(value.into()), ..alive });
    }

    fn destroy(model: &mut Model) {
        *model = Model { ghost: model.ghost, ..Model::default() };
    }

    fn step(&mut self, (kind, pick, value): (u8, prop::sample::Index, u8)) {
        if kind < 2 || self.handles.is_empty() {
            return self.create(kind, value);
        }
        let (entity, world, count, small) = (*pick.get(&self.handles), &mut self.world, self.count.clone(), value % 3);
        let model = self.model.get_mut(&entity).unwrap();
        if !model.alive {
            assert!(world.destroy(entity).is_err() && world.instantiate(entity).is_err());
            return assert_eq!(world.remove::<Ghost>(entity).is_ok(), model.ghost.take().is_some());
        }
        let stop = Waypoint { point: Vec3::splat(value.into()), look_at: Entity::NULL };
        macro_rules! add {
            ($field:ident = $modelled:expr, $component:expr) => {{
                model.$field = Some($modelled);
                world.add(entity, $component)
            }};
        }
        let outcome = match kind {
            2 => add!(health = value.into(), Health { current: value.into(), max: 0.0 }),
            3 => add!(shield = model.shield.unwrap_or(true), Shield {}),
            4 => add!(route = vec![value.into(); small.into()], Buffer::from_iter(vec![stop; small.into()])),
            5 => add!(team = small, Team { id: small }),
            6 => add!(note = value, Note(value, count)),
            7 => add!(mark = value, Mark(value, count)),
            8 => add!(faction = small, Faction(small, count)),
            9 => add!(ghost = value, Ghost { id: value }),
            10 => {
                (model.health, model.note, model.team) = (None, None, None);
                world.remove::<(Health, Note, Team)>(entity)
            }
            11 => {
                (model.shield, model.route, model.mark, model.faction) = (None, None, None, None);
                world.remove::<(Shield, Buffer<Waypoint>, Mark, Faction)>(entity)
            }
            12 => {
                model.shield = model.shield.map(|_| small > 0);
                model.route.iter_mut().for_each(|route| route.push(value.into()));
                world.get_mut::<Buffer<Waypoint>>(entity).into_iter().for_each(|route| route.push(stop));
                model.shield.map_or(Ok(()), |on| world.set_enabled::<Shield>(entity, on))
            }
            13 | 14 => {
                Self::destroy(model);
                world.destroy(entity)
            }
            15 | 16 => {
                let copies = world.instantiate_batch(entity, if kind == 15 { 1 } else { value.into() }).unwrap();
                let copied = Model { ghost: None, ..model.clone() };
                return self.expect(copies.iter(), &copied);
            }
            17 => {
                self.model.values_mut().filter(|model| model.shield == Some(true)).for_each(Self::destroy);
                world.destroy_all::<With<Shield>>()
            }
            18 => {
                self.model.values_mut().filter(|model| model.team.is_some()).for_each(|model| model.note = Some(value));
                world.add_to_all::<With<Team>>(Note(value, count))
            }
            _ => {
                self.model.values_mut().filter(|model| model.health.is_some()).for_each(Self::destroy);
                world.destroy_all::<With<Health>>()
            }
        };
        outcome.unwrap();
    }

    fn check(&self) {
        let (world, modelled) =
            (&self.world, |holds: fn(&Model) -> bool| self.model.values().filter(|model| holds(model)).count());
        world.check_consistency().unwrap();
        self.model.iter().for_each(|(entity, model)| assert_eq!(observe(world, *entity), *model));
        let healths = world.read::<&Health>().unwrap();
        let lookup = healths.lookup();
        assert!(
            self.model.iter().all(|(entity, model)| lookup.get(*entity).map(|health| health.current) == model.health)
        );
        assert_eq!(world.len(), modelled(|model| model.alive || model.ghost.is_some()));
        assert_eq!(world.read::<&Shield>().unwrap().iter().count(), modelled(|model| model.shield == Some(true)));
        assert_eq!(world.read::<Present<&Shield>>().unwrap().count(), modelled(|model| model.shield.is_some()));
        assert_eq!(
            world.read::<(&Mark, &Health)>().unwrap().iter().count(),
            modelled(|model| model.mark.and(model.health).is_some())
        );
        assert_eq!(
            world.read::<()>().unwrap().with_shared(Team { id: 1 }).unwrap().count(),
            modelled(|model| model.team == Some(1))
        );
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_world_behaves_as_its_model(loaded: bool, steps in prop::collection::vec((0..20u8, any::<prop::sample::Index>(), any::<u8>()), 1..120)) {
        let mut pair = Pair::default();
        pair.create(u8::from(!loaded), 3);
        for step in steps {
            pair.step(step);
            pair.check();
        }
        drop(pair.world);
        prop_assert_eq!(Arc::strong_count(&pair.count), 1);
    }
}
