//! Recovering a store of which one file has been replaced, and then using all of it.
//!
//! The input is a byte of flags, the number of the file, and its contents.

mod scene;

use klamm_protocol::records::{BatchBuilder, Batches};
use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::{Excerpt, Log, Read, ReadError, Store, Wait};

use self::scene::{LATER, NOW, SCENES};
use crate::{Target, repair};

/// A decoder's arrays may take 16 MiB.
pub const TARGET: Target = Target { run, seeds, max_heap_bytes: |_| 32 << 20 };

const STOPPED_CLEANLY: u8 = 1;
const KEEPS_CRCS: u8 = 2;
const IS_MISSING: u8 = 4;

const END: Offset = Offset(i64::MAX);
/// Far more than any of these logs has batches, or maintenance has steps.
const MAX_STEPS: usize = 1000;

fn run(input: &[u8]) -> bool {
    let Some((&[flags, number], contents)) = input.split_first_chunk() else { return false };
    let (files, mut contents) = (&SCENES[usize::from(flags & STOPPED_CLEANLY)], contents.to_vec());
    let replaced = &files[usize::from(number) % files.len()].0;
    if flags & KEEPS_CRCS == 0 {
        match replaced.extension().and_then(|extension| extension.to_str()) {
            Some("log") => repair::batches(&mut contents),
            Some("marks") => repair::marks(&mut contents),
            _ => repair::frames(&mut contents, |_, _| {}),
        }
    }
    let others = files.iter().filter(|(path, _)| path != replaced).map(|(path, bytes)| (&**path, &bytes[..]));
    let disk = scene::disk_with(others.chain((flags & IS_MISSING == 0).then_some((&**replaced, &contents[..]))));

    let Ok((store, logs)) = scene::open(&disk) else { return false };
    // A batch in a shared file is vouched for by its frame, which has been repaired.
    let checks_crcs = replaced.extension().is_some();
    let is_sound = logs.iter().filter(|log| read_all(log, checks_crcs).is_err()).count() == 0;
    change(&store, &logs);
    scene::open(&disk).into_iter().flat_map(|(_, logs)| logs).for_each(|log| _ = read_all(&log, false));
    is_sound
}

fn read_all(log: &Log, checks_crcs: bool) -> Result<(), ReadError> {
    let offsets = log.offsets();
    let middle = offsets.start + (offsets.end - offsets.start) / 2;
    log.producers(NOW);
    log.epoch_at(middle).and_then(|epoch| log.end_of_epoch(epoch));
    log.bytes_between(middle, offsets.end);
    read_from(middle, 1000, checks_crcs, |read| log.read(read, Wait::Allowed))?;
    read_from(offsets.start, usize::MAX, checks_crcs, |read| log.read_committed(read, Wait::Allowed))?;
    log.offset_for_time(NOW - 1, END)?;
    log.offset_of_max_timestamp(middle)?;
    Ok(())
}

fn read_from(
    mut offset: Offset,
    max_bytes: usize,
    checks_crcs: bool,
    read: impl Fn(Read) -> Result<Excerpt, ReadError>,
) -> Result<(), ReadError> {
    for _ in 0..MAX_STEPS {
        let excerpt = read(Read { offset, limit: END, max_bytes, at_least_one: true })?;
        for batch in Batches(excerpt.batches.into_bytes().expect("what a read gives can be sent")) {
            let batch = batch.expect("a read gives whole batches");
            assert!(!checks_crcs || batch.verify_crc().is_ok(), "a damaged batch is served");
        }
        if excerpt.reached_limit {
            return Ok(());
        }
        offset = excerpt.next_offset;
    }
    panic!("a consumer never gets past offset {offset}");
}

/// Any of this may fail.
fn change(store: &Store, logs: &[Log]) {
    for log in logs {
        let epoch = log.latest_epoch().unwrap_or(LeaderEpoch(0));
        _ = log.append(scene::batch(BatchBuilder::new(), 1, Some(b"new")), epoch, NOW);
        log.advance_high_watermark(END);
    }
    scene::compact(store);
    for log in logs {
        let offsets = log.offsets();
        _ = log.truncate(offsets.end - (offsets.end - offsets.start) / 3);
        _ = log.advance_start(offsets.start + 1);
    }
    store.enforce_retention(LATER);
    for now in [LATER, LATER + 60_000] {
        let is_due_at_once = |_: &usize| store.maintain(now).is_ok_and(|next| next == Some(now));
        assert!((0..MAX_STEPS).take_while(is_due_at_once).count() < MAX_STEPS, "maintenance does not come to rest");
    }
    _ = store.close();
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (flags, files) in [0, STOPPED_CLEANLY].into_iter().zip(&*SCENES) {
        let filled = (0..).zip(files).filter(|(_, (_, contents))| contents.len() > 1);
        seeds.extend(filled.map(|(number, (_, contents))| [&[flags, number], &contents[..]].concat()));
    }
    seeds
}

#[test]
fn the_killed_store_has_every_kind_of_file() {
    let paths: Vec<_> = SCENES[0].iter().map(|(path, _)| path.to_string_lossy()).collect();
    for kind in ["shared-", ".base", ".delta", ".log", ".marks", ".producers", ".aborted"] {
        assert!(paths.iter().any(|path| path.contains(kind)), "no {kind} in {paths:?}");
    }
}
