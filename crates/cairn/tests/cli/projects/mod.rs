//! Projects as people set them up: their compilers, package managers, workspaces and lock files.

mod typescript;
