use crate::cloud::Fault;
use crate::program::{Link, thing};
use crate::world::World;

#[test]
fn the_original_goes_after_its_dependents_have_moved() {
    let version = |key| [thing("a").set("key", key), thing("b").uses("peer", "a")];
    World::with(&version("1")).up(&version("2")).succeeds().calling(&[
        "create a-2",
        "update b-1",
        "delete a-1",
    ]);
}

#[test]
fn deleting_first_takes_only_the_dependents_that_cannot_stay() {
    let version = |key| {
        [
            thing("a").set("key", key).delete_first(),
            thing("b").uses("key", "a"),
            thing("c").uses("peer", "b"),
        ]
    };
    let mut world = World::with(&version("1"));
    assert_eq!(
        world.preview(&version("2")).succeeds().changes(),
        ["replace a", "replace b", "update c"]
    );
    world.up(&version("2")).succeeds().calling(&[
        "delete b-1",
        "delete a-1",
        "create a-2",
        "create b-2",
        "update c-1",
    ]);
}

#[test]
fn an_object_that_was_deleted_ahead_is_created_again_and_never_deleted_twice() {
    let version = |key| [thing("a").set("key", key).delete_first()];
    let mut world = World::with(&version("1"));
    world
        .fault("create a", Fault::Fail)
        .up(&version("2"))
        .fails("cannot create a")
        .calling(&["delete a-1"]);
    world.up(&version("1")).succeeds().calling(&["create a-2"]);
    world.fault("create a", Fault::Fail).up(&version("2")).fails("cannot create a");
    world.destroy().succeeds().calling(&[]);
}

#[test]
fn an_original_whose_delete_failed_is_deleted_by_the_next_run() {
    let mut world = World::with(&[thing("a").set("key", "1")]);
    world.fault("delete a", Fault::Fail).up(&[thing("a").set("key", "2")]).fails("cannot delete a");
    world.up(&[thing("a").set("key", "2")]).succeeds().calling(&["delete a-1"]);
    assert_eq!(world.objects(), ["a-2"]);
}

#[test]
fn protection_stops_a_delete_a_replacement_and_a_cascade() {
    let version =
        |key| [thing("a").set("key", key).delete_first(), thing("b").uses("key", "a").protect()];
    let mut world = World::with(&version("1"));
    world.up(&version("2")).fails("protected").calling(&[]);
    world.destroy().fails("protected").calling(&[]);
    world
        .up(&[version("1")[0].clone(), thing("b").set("key", "other").protect()])
        .fails("protected")
        .calling(&[]);
}

#[test]
fn an_entry_that_shares_its_object_with_a_survivor_is_not_deleted() {
    let mut world = World::with(&[thing("old").set("fixedId", "one")]);
    let renamed = [thing("new").set("fixedId", "one")];
    world.up(&renamed).fails("same ID").calling(&["create one"]);
    world.up(&renamed).fails("same ID").calling(&[]);
    world.settings.shared_id_types = vec!["test:index:Thing".into()];
    world.up(&renamed).succeeds().calling(&["delete one"]);

    let version = |key| [thing("a").set("fixedId", "one").set("key", key)];
    World::with(&version("1")).up(&version("2")).fails("same ID").calling(&["create one"]);
    World::with(&[thing("old").set("fixedId", "none")])
        .up(&[thing("new").set("fixedId", "none")])
        .succeeds();
}

#[test]
fn retained_objects_and_those_that_go_with_another_get_no_delete() {
    let retained = thing("kept").option(|options| options.retain_on_delete = Some(true));
    let mut world =
        World::with(&[retained, thing("disk"), thing("file").link(Link::DeletedWith, "disk")]);
    world.fault("delete disk", Fault::Fail).destroy().fails("cannot delete disk");
    assert_eq!(world.entry("file").id, "file-1");
    world.destroy().succeeds().calling(&["delete disk-1"]);
    assert_eq!(world.state.resources, []);
}

#[test]
fn options_can_ignore_a_change_or_make_it_a_replacement() {
    let version = |size: f64| {
        let path = || vec!["size".parse().unwrap()];
        [
            thing("a").set("size", size).option(|options| options.ignore_changes = path()),
            thing("b").set("size", size).option(|options| options.replace_on_changes = path()),
        ]
    };
    World::with(&version(1.0)).up(&version(2.0)).succeeds().calling(&["create b-2", "delete b-1"]);
}
