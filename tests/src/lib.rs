//! Tests of whole nodes, real and simulated.
