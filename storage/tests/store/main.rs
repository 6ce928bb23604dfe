//! The store, tested through its public face.

mod compaction;
mod damage;
mod directory;
mod durability;
mod flips;
mod followers;
mod model;
mod producers;
mod reading;
mod rig;
mod threads;
mod transactions;
mod upkeep;
