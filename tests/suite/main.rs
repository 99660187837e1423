//! End-to-end tests, in one binary so that they link once. Each file is a topic.

mod authoring;
mod blobs;
mod command_line;
mod commands;
mod corpus;
mod determinism;
mod entities;
mod generators;
mod loading;
mod messages;
mod model;
mod plugins;
mod queries;
mod rust_types;
mod sources;
mod support;
mod systems;
mod transform_usage;
mod transforms;
