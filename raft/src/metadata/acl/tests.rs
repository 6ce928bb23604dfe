//! What ACLs allow: Kafka's rules by example, and the ordered set against a plain list.

use klamm_protocol::ErrorCode;
use proptest::prelude::*;

use super::Operation::*;
use super::PatternType::{Literal, Prefixed};
use super::Permission::{Allow, Deny};
use super::*;
use crate::controller::{AclLimits, AnyCommand, Command, CreateAcls, DeleteAcls, Listed};
use crate::metadata::Image;
use crate::stored;
use crate::testing::cluster;

const ALICE: &str = "User:alice";
const LIMITS: AclLimits = AclLimits { count: 3, text_bytes: 100 };

/// Alice's, from anywhere, on topics.
fn acl(permission: Permission, operation: Operation, pattern_type: PatternType, name: &str) -> Acl {
    let (name, principal, host) = (name.into(), ALICE.into(), "*".into());
    Acl { resource_type: ResourceType::Topic, pattern_type, name, principal, host, operation, permission }
}

fn readable(name: &str) -> Acl {
    acl(Allow, Read, Literal, name)
}

fn set(acls: &[Acl]) -> Acls {
    let mut set = Acls::default();
    acls.iter().for_each(|acl| set.insert(acl.clone()));
    set
}

fn alice_at(host: &str) -> Subject<'static> {
    Subject { principal: ALICE, host: host.parse().unwrap() }
}

fn rule(acls: &[Acl], operation: Operation, topic: &str) -> Ruling {
    set(acls).rule(alice_at("127.0.0.1"), operation, Resource::topic(topic))
}

#[test]
fn a_denial_wins_under_any_pattern() {
    for denial in [acl(Deny, Read, Literal, "*"), acl(Deny, All, Prefixed, "or"), acl(Deny, Read, Literal, "orders")] {
        assert_eq!(rule(&[readable("orders"), denial.clone()], Read, "orders"), Ruling::Denied);
        assert_eq!(
            rule(&[readable("*"), Acl { principal: "User:*".into(), ..denial }], Read, "orders"),
            Ruling::Denied
        );
    }
}

#[test]
fn a_resource_is_open_to_the_default_only_while_no_one_has_an_acl_on_it() {
    let bobs = [Acl { principal: "User:bob".into(), ..acl(Deny, Write, Prefixed, "or") }];
    assert_eq!([rule(&bobs, Read, "orders"), rule(&bobs, Read, "other")], [Ruling::NotAllowed, Ruling::NoAcl]);
    assert_eq!(rule(&[Acl { resource_type: ResourceType::Group, ..readable("*") }], Read, "t"), Ruling::NoAcl);
    // A star is a wildcard only as a whole literal name.
    assert_eq!(rule(&[acl(Allow, Read, Prefixed, "*"), readable("t*")], Read, "t1"), Ruling::NoAcl);
}

#[test]
fn only_an_allowance_implies_other_operations() {
    let decided = |permission, operation| {
        let acls = [acl(permission, operation, Literal, "t")];
        Vec::from_iter(Operation::ALL.iter().copied().filter(|&asked| rule(&acls, asked, "t") > Ruling::NotAllowed))
    };
    for operation in [Read, Write, Delete, Alter] {
        assert_eq!(decided(Allow, operation), [operation, Describe]);
        assert_eq!(decided(Deny, operation), [operation]);
    }
    assert_eq!(decided(Allow, AlterConfigs), [DescribeConfigs, AlterConfigs]);
    assert_eq!(decided(Deny, AlterConfigs), [AlterConfigs]);
    assert_eq!(decided(Allow, Create), [Create]);
    assert_eq!(decided(Deny, All), Operation::ALL);
}

#[test]
fn hosts_are_addresses_or_ranges() {
    for (host, inside, outside) in [
        ("10.1.2.3", "10.1.2.3", "10.1.2.4"),
        ("10.1.2.3", "::ffff:10.1.2.3", "::10.1.2.3"),
        ("10.1.2.3/16", "10.1.255.255", "10.2.0.0"),
        ("0.0.0.0/0", "255.0.0.1", "::1"),
        ("0:0:0:0:0:0:0:1", "::1", "0.0.0.1"),
        ("2001:db8::/33", "2001:db8:7fff::1", "2001:db8:8000::"),
        ("::/0", "ffff::", "10.0.0.1"),
    ] {
        let acls = set(&[Acl { host: host.into(), ..readable("t") }]);
        let rulings = [inside, outside].map(|address| acls.rule(alice_at(address), Read, Resource::topic("t")));
        assert_eq!(rulings, [Ruling::Allowed, Ruling::NotAllowed], "{host}");
    }
    assert_eq!(rule(&[Acl { host: "localhost".into(), ..readable("t") }], Read, "t"), Ruling::NotAllowed);
}

#[test]
fn a_malformed_acl_is_refused() {
    let hosts = ["", "10.0.0.0/33", "::/129", "10.0.0/8", "10.0.0.0/", "10.0.0.0/+8", "a/b"];
    let others = [
        readable(""),
        Acl { principal: "alice".into(), ..readable("t") },
        Acl { resource_type: ResourceType::Cluster, ..readable("*") },
    ];
    for acl in hosts.map(|host| Acl { host: host.into(), ..readable("t") }).into_iter().chain(others) {
        assert_eq!(acl.check().unwrap_err().code, ErrorCode::INVALID_REQUEST, "{acl:?}");
    }
}

#[test]
fn some_topic_is_writable_unless_a_denial_covers_every_allowance() {
    for (allowed, denied, expected) in [
        ((Literal, "ab"), (Literal, "ab"), false),
        ((Literal, "ab"), (Prefixed, "a"), false),
        ((Literal, "ab"), (Prefixed, "abc"), true),
        ((Prefixed, "ab"), (Literal, "ab"), true),
        ((Prefixed, "ab"), (Prefixed, "ab"), false),
        ((Prefixed, "ab"), (Literal, "*"), false),
        ((Literal, "*"), (Prefixed, "a"), true),
    ] {
        let acls = set(&[acl(Allow, All, allowed.0, allowed.1), acl(Deny, Write, denied.0, denied.1)]);
        assert_eq!(acls.allows_any(alice_at("::1"), Write, ResourceType::Topic), expected, "{allowed:?} {denied:?}");
    }
    assert!(!set(&[readable("t")]).allows_any(alice_at("::1"), Write, ResourceType::Topic));
}

fn create(names: &[&str]) -> CreateAcls {
    CreateAcls { acls: names.iter().map(|name| readable(name)).collect(), limits: LIMITS }
}

#[test]
fn a_creation_past_a_limit_changes_nothing() {
    let mut image = cluster(1);
    create(&["a", "b", "a"]).apply(&mut image).unwrap();
    let before = image.clone();
    for excess in [create(&["c", "d"]), create(&[&"long".repeat(25)])] {
        assert_eq!(excess.apply(&mut image).unwrap_err().code, ErrorCode::POLICY_VIOLATION);
    }
    create(&["b"]).apply(&mut image).unwrap();
    assert!(image.acls().is_shared_with(before.acls()));
    create(&["c", "b"]).apply(&mut image).unwrap();
    assert!(image.acls().len() == 3 && !image.acls().is_shared_with(before.acls()));
}

#[test]
fn each_filter_of_a_deletion_hears_of_all_that_it_matched() {
    let mut image = cluster(1);
    create(&["a", "b"]).apply(&mut image).unwrap();
    let (all, only_a) = (AclFilter::default(), AclFilter { name: Some("a".into()), ..AclFilter::default() });
    let fruitless = AclFilter { operation: Some(Write), ..AclFilter::default() };
    for filters in [vec![all.clone(); 2], vec![fruitless; 31]] {
        let excess = DeleteAcls { filters, limits: LIMITS };
        assert_eq!(excess.apply(&mut image).unwrap_err().code, ErrorCode::INVALID_REQUEST);
    }
    let matched = DeleteAcls { filters: vec![only_a, all], limits: LIMITS }.apply(&mut image).unwrap();
    assert_eq!(matched, [vec![readable("a")], vec![readable("a"), readable("b")]]);
    assert_eq!(image, cluster(1));
}

#[test]
fn acls_and_their_commands_are_read_back_as_written() {
    let mut image = cluster(1);
    let creation =
        CreateAcls { acls: vec![Acl { host: "::/0".into(), ..acl(Deny, All, Prefixed, "é") }], limits: LIMITS };
    creation.apply(&mut image).unwrap();
    assert_eq!(stored::decode::<Image>(&stored::encode(&image)), Ok(image));
    let filter = AclFilter { pattern: PatternFilter::Match, permission: Some(Deny), ..AclFilter::default() };
    for command in [creation.into_any(), DeleteAcls { filters: vec![filter], limits: LIMITS }.into_any()] {
        assert_eq!(stored::decode::<AnyCommand>(&stored::encode(&command)), Ok(command));
    }
}

/// Few letters, so that names are often each other's prefixes. Two of them share their first byte.
const NAME: &str = "[*aéè]{1,3}";

fn any_acl() -> impl Strategy<Value = Acl> {
    use prop::sample::select;
    let words = (select(Permission::ALL), select(&[Read, Write][..]), select(PatternType::ALL));
    (words, NAME, select(&[ALICE, "User:al", "User:*"][..]), select(&ResourceType::ALL[..2])).prop_map(
        |((permission, operation, pattern_type), name, principal, resource_type)| Acl {
            resource_type,
            principal: principal.into(),
            ..acl(permission, operation, pattern_type, &name)
        },
    )
}

proptest! {
    #[test]
    fn searches_find_what_a_scan_does(list in prop::collection::vec(any_acl(), 0..60), name in NAME) {
        let acls = set(&list);
        let fits = |acl: &&Acl| match acl.pattern_type {
            Literal => acl.name == name || acl.name == "*",
            Prefixed => name.starts_with(&acl.name),
        };
        let rulings = list.iter().filter(|acl| acl.resource_type == ResourceType::Topic).filter(fits).map(|acl| {
            match (acl.principal != "User:al" && acl.operation == Read, acl.permission) {
                (false, _) => Ruling::NotAllowed,
                (true, Allow) => Ruling::Allowed,
                (true, Deny) => Ruling::Denied,
            }
        });
        prop_assert_eq!(rule(&list, Read, &name), rulings.max().unwrap_or(Ruling::NoAcl));

        let matching = AclFilter { pattern: PatternFilter::Match, name: Some(name.clone()), ..AclFilter::default() };
        prop_assert!(acls.iter().filter(|acl| matching.matches(acl)).eq(acls.iter().filter(fits)));
        for pattern in (1..=4).filter_map(PatternFilter::from_code) {
            for principal in [None, Some(ALICE.to_owned())] {
                let filter = AclFilter { pattern, principal, ..matching.clone() };
                let found = Vec::from_iter(acls.candidates(&filter).filter(|acl| filter.matches(acl)).cloned());
                prop_assert_eq!(found.len(), acls.iter().filter(|acl| filter.matches(acl)).count());
                prop_assert_eq!(set(&found).len(), found.len());
            }
        }
    }
}
