use crate::cloud::Fault;
use crate::program::{Link, provider, thing};
use crate::world::World;

#[test]
fn a_create_that_lands_on_an_object_being_deleted_is_made_again() {
    let a = |id, key| thing("a").set("fixedId", id).set("key", key).delete_first();
    let mut world = World::with(&[a("X", "1")]);
    let program =
        [a("Y", "2"), thing("first"), thing("b").set("fixedId", "X").uses("peer", "first")];
    world.fault("delete a", Fault::Slow).up(&program).succeeds();
    assert_eq!(world.objects(), ["X", "Y", "first-1"]);
}

#[test]
fn the_provider_says_which_configurations_are_equivalent() {
    let program = |name: &str, region: &str| {
        let account = format!("for-{name}");
        [
            provider(&account).set("region", region).set("label", name),
            thing(name).set("fixedId", "X").link(Link::Provider, &account),
        ]
    };
    World::with(&program("a", "eu"))
        .up(&program("b", "eu"))
        .fails("same ID")
        .calling(&["create X"]);
    World::with(&program("a", "eu"))
        .up(&program("b", "us"))
        .succeeds()
        .calling(&["create X", "delete X"]);
}

#[test]
fn an_entry_stays_while_a_create_that_may_be_its_twin_is_unsettled() {
    let mut world = World::with(&[thing("a").set("fixedId", "X")]);
    let renamed = [thing("b").set("fixedId", "X")];
    world.fault("create b", Fault::Lose).continuing().up(&renamed).fails("it is kept");
    world.continuing().up(&renamed).fails("it is kept").calling(&[]);
    assert_eq!(world.objects(), ["X"]);
}
