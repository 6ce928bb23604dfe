//! The quorum controller and the cluster's metadata.
