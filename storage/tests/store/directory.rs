//! The data directory: its lock, its formats, and the real disk under it.

use std::path::Path;
use std::sync::Arc;

use klamm_protocol::Offset;
use klamm_storage::disk::{Disk, FakeDisk, OsDisk, PortableDisk, RevocableDisk};
use klamm_storage::format::FileKind;
use klamm_storage::{DataDir, DataDirError, Read, Slice, Store, StoreConfig, Wait};

use crate::rig::{DIR, NOW, Rig, batch, contents, files, fill, id, read_all, try_open};

#[test]
fn a_directory_is_locked_until_its_last_user_is_gone() {
    let temp = tempfile::tempdir().unwrap();
    let open = || DataDir::open(Arc::new(OsDisk), temp.path().join("not/there/yet"));
    let first = open().unwrap();
    assert!(matches!(open(), Err(DataDirError::Locked(_))));
    drop(first);
    open().unwrap();
}

#[test]
fn revoking_a_disk_fails_its_files_and_frees_the_directory() {
    let temp = tempfile::tempdir().unwrap();
    let disk = Arc::new(RevocableDisk::new(Arc::new(OsDisk)));
    let dir = DataDir::open(disk.clone(), temp.path()).unwrap();
    let file = dir.create("file").unwrap();
    disk.revoke();
    assert!(file.write_at(&[b"late"], 0).is_err() && dir.create("other").is_err());
    let successor = DataDir::open(Arc::new(OsDisk), temp.path()).unwrap();
    assert_eq!(successor.open_file("file").unwrap().unwrap().size().unwrap(), 0);
}

#[test]
fn a_directory_of_kafka_or_of_a_newer_klamm_is_refused_untouched() {
    for (name, complaint) in [("meta.properties", "Apache Kafka"), ("klamm-format-2", "format version 2")] {
        let disk = FakeDisk::new(1);
        disk.create_dir(Path::new(DIR)).unwrap();
        disk.create(&Path::new(DIR).join(name)).unwrap();
        let error = try_open(&disk, &StoreConfig::default(), NOW).unwrap_err();
        assert!(error.contains(complaint), "{error}");
        assert_eq!(disk.list(Path::new(DIR)).unwrap(), [name]);
    }
}

#[test]
fn a_file_of_a_newer_format_is_refused_untouched() {
    for (name, kind) in [("checkpoint-", FileKind::CHECKPOINT), ("shared-", FileKind::SHARED)] {
        let rig = Rig::sharing();
        fill(&rig.log(0), 1, 10);
        rig.store.close().unwrap();
        rig.disk.kill();
        let header = kind.in_version(2).header();
        rig.disk.open(&rig.file("", name)).unwrap().write_at(&[&header], 0).unwrap();
        let before = contents(&rig.disk, "");
        let error = try_open(&rig.disk, &rig.config, NOW).unwrap_err();
        assert!(error.contains(name) && error.contains("format version 2"), "{error}");
        assert_eq!(contents(&rig.disk, ""), before);
    }
}

#[test]
fn a_first_record_takes_only_the_sync_of_the_new_directorys_name() {
    let rig = Rig::sharing();
    fill(&rig.log(0), 1, 10);
    assert_eq!(rig.disk.syncs(), 1);
}

#[test]
fn an_empty_log_has_no_file_and_a_small_one_shares() {
    let rig = Rig::sharing();
    let (_empty, small, large) = (rig.log(0), rig.log(1), rig.log(2));
    assert!(files(&rig.disk, "", "shared-").is_empty());
    fill(&small, 10, 1000);
    assert!(files(&rig.disk, "segments", "").is_empty());
    fill(&large, 70, 1000);
    let batches: Vec<u8> = read_all(&large).unwrap().iter().flat_map(|batch| batch.to_bytes()).collect();
    assert_eq!(large.size_bytes(), batches.len() as u64);
    assert_eq!(contents(&rig.disk, "segments"), [(rig.file("segments", ".log"), batches)]);
}

#[test]
fn logs_on_the_real_disk_come_back_with_and_without_a_close() {
    check_real_disk(Arc::new(OsDisk), cfg!(target_os = "linux"));
}

#[test]
fn they_do_so_without_the_calls_that_only_linux_has() {
    check_real_disk(Arc::new(PortableDisk), false);
}

fn check_real_disk(disk: Arc<dyn Disk>, has_sendfile: bool) {
    let temp = tempfile::tempdir().unwrap();
    let open = || {
        let dir = DataDir::open(disk.clone(), temp.path()).unwrap();
        Store::open(dir, StoreConfig { write_back_bytes: 4096, ..StoreConfig::default() }, NOW, || {}).unwrap()
    };
    {
        let (store, _) = open();
        fill(&store.create(id(0), Arc::default()), 3, 100);
        fill(&store.create(id(1), Arc::default()), 100, 10_000);
        store.maintain(NOW).unwrap();
    }
    for was_clean in [false, true] {
        let (store, logs) = open();
        assert_eq!(store.was_clean(), was_clean);
        assert_eq!(logs.iter().map(|log| read_all(log).unwrap().len()).collect::<Vec<_>>(), [3, 100]);
        let read = Read { offset: Offset(90), limit: Offset(95), max_bytes: 1 << 20, at_least_one: true };
        let Slice::File(range) = logs[1].read(read, Wait::Allowed).unwrap().batches else { panic!("it was copied") };
        assert_eq!(range.len, 5 * batch(10_000).size_bytes());
        assert_eq!(range.file.descriptor().is_some(), has_sendfile);
        assert!(range.file.is_cached(range.position, range.len as u64));
        store.close().unwrap();
    }
}

#[test]
fn a_checkpoint_of_many_files_does_without_a_sync_of_the_file_system() {
    let temp = tempfile::tempdir().unwrap();
    let refusal = PortableDisk.create(&temp.path().join("any")).unwrap().sync_file_system().unwrap_err();
    assert_eq!(refusal.kind(), std::io::ErrorKind::Unsupported);
    let open = || {
        let dir = DataDir::open(Arc::new(PortableDisk), temp.path()).unwrap();
        Store::open(dir, StoreConfig { shared_bytes: 0, ..StoreConfig::default() }, NOW, || {}).unwrap()
    };
    let (store, _) = open();
    (0..130).for_each(|partition| fill(&store.create(id(partition), Arc::default()), 2, 100));
    store.close().unwrap();
    drop(store);
    let (store, logs) = open();
    assert!(store.was_clean());
    assert_eq!(logs.iter().map(|log| read_all(log).unwrap().len()).collect::<Vec<_>>(), [2; 130]);
}
