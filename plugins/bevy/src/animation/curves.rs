//! A baked clip's keyframes as Bevy's curves.

use bevy_animation::animatable::Animatable;
use bevy_animation::animation_curves::{AnimatableCurve, AnimatableKeyframeCurve, AnimatableProperty, WeightsCurve};
use bevy_animation::gltf_curves::{SteppedKeyframeCurve, WideLinearKeyframeCurve, WideSteppedKeyframeCurve};
use bevy_animation::{AnimationClip, AnimationTargetId, VariableCurve, animated_field};
use bevy_curve::{ConstantCurve, Interval};
use bevy_reflect::{FromReflect, Reflectable};
use bevy_transform::prelude::*;
use subscene_animation::keyframes::{Keyframes, Track};
use subscene_runtime::glam::{Quat, Vec4};

use super::ClipEvent;

fn curve<P>(property: P, times: &[f32], track: Track, read: fn(Vec4) -> P::Property) -> Option<VariableCurve>
where
    P: AnimatableProperty<Property: Animatable + Clone + std::fmt::Debug + FromReflect + Reflectable> + Clone,
{
    let (values, is_stepped) = match track {
        Track::Keys { values, is_stepped } => (values, is_stepped),
        Track::Constant(value) => {
            let constant = ConstantCurve::new(Interval::EVERYWHERE, read(value));
            return Some(VariableCurve::new(AnimatableCurve::new(property, constant)));
        }
    };
    let keys = times.iter().copied().zip(values.into_iter().map(read));
    Some(if is_stepped {
        VariableCurve::new(AnimatableCurve::new(property, SteppedKeyframeCurve::new(keys).ok()?))
    } else {
        VariableCurve::new(AnimatableCurve::new(property, AnimatableKeyframeCurve::new(keys).ok()?))
    })
}

/// Exporters key every joint's position and scale. One that no clip moves needs no curve, which spares Bevy that work in each frame.
/// A rotation always has one, so that a game can turn a joint from its animated pose.
pub fn clip_of(keyframes: Keyframes, targets: &[AnimationTargetId], ever_moved: &[[bool; 3]]) -> AnimationClip {
    let mut clip = AnimationClip::default();
    clip.curves_mut().reserve(targets.len());
    let times = &keyframes.times;
    // Each of these looks its field up by name.
    let (turned, moved, scaled) = (
        animated_field!(Transform::rotation),
        animated_field!(Transform::translation),
        animated_field!(Transform::scale),
    );
    for (joint, (target, [_, is_shifted, is_scaled])) in targets.iter().zip(ever_moved).enumerate() {
        let [rotation, position, scale] = keyframes.of_joint(joint);
        let curves = [
            rotation.and_then(|track| curve(turned.clone(), times, track, Quat::from_vec4)),
            position.filter(|_| *is_shifted).and_then(|track| curve(moved.clone(), times, track, Vec4::truncate)),
            scale.filter(|_| *is_scaled).and_then(|track| curve(scaled.clone(), times, track, Vec4::truncate)),
        ];
        let curves: Vec<_> = curves.into_iter().flatten().collect();
        if !curves.is_empty() {
            clip.curves_mut().insert(*target, curves);
        }
    }
    for (time, name) in keyframes.events {
        clip.add_event(time, ClipEvent { name });
    }
    clip.set_duration(keyframes.duration);
    clip
}

pub fn weights_curve((values, is_stepped): (Vec<f32>, bool), times: Vec<f32>) -> Option<VariableCurve> {
    Some(if is_stepped {
        VariableCurve::new(WeightsCurve(WideSteppedKeyframeCurve::new(times, values).ok()?))
    } else {
        VariableCurve::new(WeightsCurve(WideLinearKeyframeCurve::new(times, values).ok()?))
    })
}
