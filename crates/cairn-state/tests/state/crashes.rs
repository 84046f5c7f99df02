use std::path::Path;
use std::sync::Arc;

use cairn_state::{Disk, Store};
use futures::executor::block_on;

use crate::simulated_disk::{Loss, SimulatedDisk};
use crate::{begin, intent, name, names, result};

const LOSSES: [Loss; 3] = [Loss::All, Loss::Torn, Loss::Holes];

fn store(disk: &SimulatedDisk) -> Store {
    Store::on(Arc::new(disk.clone()), Path::new("/state/.pulumi")).unwrap()
}

fn new_stack() -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    store(&disk).create(&name()).unwrap();
    disk
}

/// How many records were acknowledged, and whether the run reached its end.
fn create_three(disk: &SimulatedDisk) -> (usize, bool) {
    let Ok(writer) = store(disk).lock(&name()).and_then(|locked| begin(&locked)) else {
        return (0, false);
    };
    let records = (0..3).flat_map(|number| [intent(number), result(number)]);
    let acknowledged =
        records.take_while(|record| block_on(writer.commit(record.clone())).is_ok()).count();
    (acknowledged, block_on(writer.close()).is_ok() && acknowledged == 6)
}

/// The number of records that the state shows.
fn recovered(disk: &SimulatedDisk) -> usize {
    let seen = store(disk).read(&name()).unwrap();
    let state = store(disk).lock(&name()).unwrap().load().unwrap();
    assert_eq!(seen.snapshot, state.snapshot);
    2 * state.snapshot.resources.len() + state.snapshot.pending.len()
}

#[test]
fn a_power_cut_at_any_point_loses_no_acknowledged_record() {
    for changes in 0.. {
        let disk = new_stack();
        disk.medium().changes_left = Some(changes);
        let (acknowledged, finished) = create_three(&disk);
        for loss in LOSSES {
            let after = disk.after_power_cut(loss);
            let checkpoint =
                after.read(Path::new("/state/.pulumi/stacks/app/dev.json")).unwrap().unwrap();
            let checkpoint = String::from_utf8(checkpoint).unwrap();
            assert!(
                acknowledged == 0
                    || checkpoint.contains("cairnJournal")
                    || checkpoint.contains("r0"),
                "Pulumi would run on stale state"
            );
            assert!(
                (acknowledged..=acknowledged + 1).contains(&recovered(&after)),
                "{changes} {loss:?}"
            );
        }
        if finished {
            assert!(changes > 30);
            break;
        }
    }
}

#[test]
fn a_power_cut_during_recovery_loses_nothing_either() {
    let disk = new_stack();
    let writer = begin(&store(&disk).lock(&name()).unwrap()).unwrap();
    [intent(0), result(0), intent(1)]
        .into_iter()
        .for_each(|record| block_on(writer.commit(record)).unwrap());
    for changes in 0.. {
        let again = disk.after_power_cut(Loss::Torn);
        again.medium().changes_left = Some(changes);
        let finished = store(&again).lock(&name()).and_then(|locked| locked.load()).is_ok();
        LOSSES.into_iter().for_each(|loss| {
            assert_eq!(recovered(&again.after_power_cut(loss)), 3, "{changes} {loss:?}")
        });
        if finished {
            break;
        }
    }
}

#[test]
fn a_full_disk_takes_the_results_of_running_steps_and_refuses_new_ones() {
    let disk = new_stack();
    let writer = begin(&store(&disk).lock(&name()).unwrap()).unwrap();
    block_on(writer.commit(intent(0))).unwrap();
    let used = disk.medium().used();
    disk.medium().capacity = Some(used + 10);
    block_on(writer.commit(result(0))).unwrap();
    assert!(block_on(writer.commit(intent(1))).unwrap_err().contains("free space"));
    block_on(writer.close()).unwrap();
    assert_eq!(names(&store(&disk).read(&name()).unwrap()), (vec!["r0"], vec![]));
}

#[test]
fn results_that_no_disk_takes_are_handed_back() {
    let disk = new_stack();
    let writer = begin(&store(&disk).lock(&name()).unwrap()).unwrap();
    block_on(writer.commit(intent(0))).unwrap();
    disk.medium().capacity = Some(0);
    block_on(writer.commit(result(0))).unwrap_err();
    let unsaved = block_on(writer.close()).unwrap_err();
    assert_eq!(names(&unsaved.only_in_memory.unwrap()), (vec!["r0"], vec![]));
    assert_eq!(names(&store(&disk).read(&name()).unwrap()), (vec![], vec!["r0"]));
}
