//! End-to-end tests, in one binary so that they link once. Each file is a topic.

mod authoring;
mod blobs;
mod command_line;
mod corpus;
mod determinism;
mod loading;
mod support;
mod transform_usage;
