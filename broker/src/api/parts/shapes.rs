//! Shorthand for the shapes that many APIs share.

/// Declares structs as [`Topic`](super::sieve::Topic)s: `Struct { name, id; partitions: Partition }`.
macro_rules! topics {
    ($($topic:ident { $name:ident $(, $id:ident)?; $partitions:ident: $partition:ty })*) => {$(
        impl super::sieve::Topic for $topic {
            type Partition = $partition;

            fn new($name: String, _id: klamm_protocol::TopicId, $partitions: Vec<$partition>) -> Self {
                Self { $name, $($id: _id,)? $partitions }
            }

            fn open(&mut self) -> (&str, klamm_protocol::TopicId, &mut Vec<$partition>) {
                (&self.$name, [$(self.$id,)? klamm_protocol::TopicId::NONE][0], &mut self.$partitions)
            }
        }
    )*};
}

/// The item of [`Parts`](super::Parts) for a response that has the usual field.
macro_rules! throttle_time {
    () => {
        fn set_throttle_time(response: &mut Self::Response, ms: i32) {
            response.throttle_time_ms = ms;
        }
    };
}

/// Requests that are refused as a whole: `Request [group_field] { other_field: value_in_a_refusal }`.
macro_rules! whole {
    (@names) => { &[] };
    (@names $group:ident) => { &[Name::Group] };
    (@judge $sieve:ident) => { $sieve.whole() };
    (@judge $sieve:ident $group:expr) => { $sieve.group(&$group) };
    ($($request:ty $([$group:ident])? $({ $($field:ident: $value:expr),* })?;)*) => {$(
        impl Parts for $request {
            const NAMES: &'static [Name] = whole!(@names $($group)?);

            fn sift(&mut self, sieve: &mut Sieve<'_>) -> Self::Response {
                let mut response = <Self::Response>::default();
                response.error_code = whole!(@judge sieve $(self.$group)?);
                $($(response.$field = $value;)*)?
                response
            }

            throttle_time!();
        }
    )*};
}

/// Requests whose partitions are refused one by one: `Request.topics [group_field] => answers, index, refusal`.
macro_rules! by_partition {
    ($($request:ident.$topics:ident $([$group:ident])? => $answers:ident, $index:expr, $refusal:expr;)*) => {$(
        impl Parts for $request {
            const NAMES: &'static [Name] = &[$(whole!(@names $group)[0],)? Name::Topic, Name::Partition];

            fn sift(&mut self, sieve: &mut Sieve<'_>) -> Self::Response {
                let mut response = <Self::Response>::default();
                let group = [$(Some(&*self.$group),)? None][0];
                response.$answers = sieve.partitions(group, &mut self.$topics, $index, $refusal);
                response
            }

            fn join(served: &mut Self::Response, refused: Self::Response) {
                super::sieve::merge(&mut served.$answers, refused.$answers);
            }

            throttle_time!();
        }
    )*};
}

/// Requests with a list whose items are refused one by one: `Request.items [names] => answers, judge, refusal`.
macro_rules! by_item {
    ($($request:ident.$items:ident [$($name:ident),*] => $answers:ident, $judge:expr, $refusal:expr;)*) => {$(
        impl Parts for $request {
            const NAMES: &'static [Name] = &[$(Name::$name),*];

            fn sift(&mut self, sieve: &mut Sieve<'_>) -> Self::Response {
                let mut response = <Self::Response>::default();
                response.$answers = sieve.each(&mut self.$items, $judge, $refusal);
                response
            }

            fn join(served: &mut Self::Response, refused: Self::Response) {
                served.$answers.extend(refused.$answers);
            }

            throttle_time!();
        }
    )*};
}
