//! Shorthand for the rules that many APIs share.

/// `Request: kind(Operation);`, where the kind is what the operation is needed on. The kind `handler` leaves it all to
/// the handler, and `open` is for what Kafka lets everyone do.
macro_rules! rules {
    ($($request:ty: $kind:ident $(($operation:ident))?;)*) => {$(
        impl Guarded for $request {
            fn authorize(&mut self, _check: &Check<'_>) -> Judged<Self> {
                rules!(@$kind self, _check $(, klamm_raft::metadata::acl::Operation::$operation)?)
            }
        }
    )*};
    (@open $request:ident, $check:ident) => { Ok(()) };
    (@handler $request:ident, $check:ident) => { Ok(()) };
    (@cluster $request:ident, $check:ident, $operation:expr) => { $check.whole($request, $operation, Resource::CLUSTER) };
    (@groups $request:ident, $check:ident, $operation:expr) => { $check.groups($request, $operation) };
    (@topics $request:ident, $check:ident, $operation:expr) => { $check.topics($request, $operation) };
}
