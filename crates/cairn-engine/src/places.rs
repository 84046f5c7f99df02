//! Remembers where the program declares each resource, so that an error about one can name the line.

use std::collections::HashMap;
use std::sync::Mutex;

use cairn_model::{Diagnostic, Location, PropertyPath, Urn};
use cairn_protocol::Goal;

use crate::failure::{Halt, nearest_place};
use crate::run::lock;

#[derive(Default)]
pub(crate) struct Places {
    resources: Mutex<HashMap<Urn, Location>>,
    /// Components that a provider was asked to build, by type and name. The provider registers each
    /// of them itself, and does not know the program's line.
    components: Mutex<HashMap<(String, String), Location>>,
}

fn own_place(goal: &Goal) -> Option<Location> {
    nearest_place(&goal.places, &PropertyPath::default())
}

impl Halt {
    /// Gives a failure that names no place this one.
    pub(crate) fn or_at(mut self, place: Option<Location>) -> Self {
        if let Self::Failed(error) = &mut self {
            error.location = error.location.take().or(place);
        }
        self
    }
}

impl Places {
    /// Notes a component that a provider is about to build, and returns its place.
    pub(crate) fn note_component(&self, goal: &Goal) -> Option<Location> {
        let place = own_place(goal).or_else(|| self.of_parent(goal))?;
        lock(&self.components).insert((goal.type_token.clone(), goal.name.clone()), place.clone());
        Some(place)
    }

    /// Notes a resource. One that a library or a provider declares gets the place of its parent.
    pub(crate) fn note_resource(&self, urn: &Urn, goal: &Goal) {
        let as_component =
            || lock(&self.components).remove(&(goal.type_token.clone(), goal.name.clone()));
        if let Some(place) = own_place(goal).or_else(as_component).or_else(|| self.of_parent(goal))
        {
            lock(&self.resources).insert(urn.clone(), place);
        }
    }

    fn of_parent(&self, goal: &Goal) -> Option<Location> {
        let parent = goal.options.parent.as_ref().filter(|parent| !parent.is_stack())?;
        lock(&self.resources).get(parent).cloned()
    }

    /// Gives an error the place of the resource that it is about, unless it names a place already.
    pub(crate) fn locate(&self, mut error: Diagnostic) -> Diagnostic {
        let mut causes = error.report.iter().flat_map(|report| &report.causes);
        if error.location.is_none() && causes.all(|cause| cause.location.is_none()) {
            let urn = error.urn.as_ref().filter(|urn| !urn.is_stack());
            error.location = urn.and_then(|urn| lock(&self.resources).get(urn).cloned());
        }
        error
    }
}
