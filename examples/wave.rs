//! A wave of cubes. Those on a crest become spheres, and each is coloured by its height.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example wave
//! ```

use subscene_examples::{Game, Outcome, Wave};
use subscene_render::{BaseColor, Drawable, GpuMesh, Mesh, MeshData, Precision, View};
use subscene_runtime::BlobHandle;
use subscene_runtime::prelude::*;

/// Handles, so that each mesh is kept while no entity uses it.
struct Meshes {
    trough: BlobHandle<GpuMesh>,
    crest: BlobHandle<GpuMesh>,
}

fn bob(
    time: Res<Time>,
    meshes: Res<Meshes>,
    cubes: Query<(&mut LocalTransform, &mut Drawable, &mut BaseColor), With<Wave>>,
) {
    for (transform, look, tint) in cubes {
        let height = (transform.position.x - 3.0 * time.elapsed().as_secs_f32()).sin();
        transform.position.y = height;
        look.mesh = if height > 0.0 { &meshes.crest } else { &meshes.trough }.to_ref();
        tint.color = Vec4::new(0.0, 0.2, 1.0, 1.0).lerp(Vec4::ONE, (height + 1.0) / 2.0);
    }
}

fn start(library: &Library) -> Outcome<Game> {
    let mut game = Game::new(library, "demos/wave")?;
    let mut register = |shape| -> Outcome<_> {
        let mesh = game.world.add_blob(&GpuMesh::new(&MeshData::from(&shape), Precision::default()))?;
        Ok(game.world.blobs().handle(mesh).ok_or("the mesh was just added")?)
    };
    let meshes = Meshes { trough: register(Mesh::cube())?, crest: register(Mesh::sphere())? };
    game.world.insert_resource(meshes);
    game.schedule.add(Group::SIMULATION, bob);
    game.schedule.add(Group::PRESENTATION, subscene_render::refit_bounds);
    game.schedule.add(Group::PRESENTATION, subscene_render::update_bounds);
    Ok(game)
}

fn main() -> Outcome {
    let mut game = start(&subscene_examples::baked()?)?;
    for _ in 0..5 {
        game.play(10)?;
        let batches = subscene_render::draw_list(&game.world, &View::all_around(Vec3::ZERO))?;
        println!(
            "Instances in each draw call: {:?}",
            batches.iter().map(|batch| batch.instances.len()).collect::<Vec<_>>()
        );
    }
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn crests_are_pale_spheres_and_all_is_drawn_in_two_calls() -> Outcome {
    let mut game = start(&sample::baked("demos/wave"))?;
    game.play(7)?;
    let (batches, crest) = (
        subscene_render::draw_list(&game.world, &View::all_around(Vec3::ZERO))?,
        game.world.resource::<Meshes>()?.crest.to_ref(),
    );
    assert_eq!((batches.len(), batches.iter().map(|batch| batch.instances.len()).sum()), (2, 48));
    for (batch, instance) in
        batches.iter().flat_map(|batch| batch.instances.iter().map(move |instance| (batch, instance)))
    {
        let is_pale = game.world.get::<BaseColor>(instance.entity)?.color.x > 0.5;
        let is_crest = matches!(batch.look, subscene_render::Look::Gpu(drawable) if drawable.mesh == crest);
        assert_eq!([is_crest, is_pale], [instance.matrix.w_axis.y > 0.0; 2]);
    }
    Ok(())
}
