//! Client quotas: their order of precedence, their bounds and their place in a snapshot.

use super::*;
use crate::controller::quotas::MAX_QUOTAS;
use crate::metadata::EntityName::{self, Absent, Default, Named};
use crate::metadata::QuotaEntity;
use crate::metadata::QuotaKind::{Fetch, Produce};

fn set(user: EntityName, client_id: EntityName, rate: u64) -> AlterQuotas {
    AlterQuotas { entity: QuotaEntity { user, client_id }, rates: [(Produce, rate)].into() }
}

#[test]
fn the_most_specific_quota_holds_and_a_snapshot_keeps_them_all() {
    let (user, client) = (|| Named("ann".into()), || Named("app".into()));
    let by_precedence = [
        (user(), client()),
        (user(), Default),
        (user(), Absent),
        (Default, client()),
        (Default, Default),
        (Default, Absent),
        (Absent, client()),
        (Absent, Default),
    ];
    let mut story = Story::new(&[1], 1);
    let without = story.image.clone();
    for (rate, (user, client_id)) in (1..).zip(by_precedence.clone()) {
        story.then(set(user, client_id, rate));
    }
    assert_eq!(stored::decode(&stored::encode(&story.image)).as_ref(), Ok(&story.image));
    assert_eq!(story.image.quotas().find(Fetch, "ann", "app"), None);
    assert_eq!(story.image.quotas().find(Produce, "bob", "other").map(|(_, rate)| rate), Some(5));
    for (rate, (user, client_id)) in (1..).zip(by_precedence) {
        let removal = set(user, client_id, 0);
        assert_eq!(story.image.quotas().find(Produce, "ann", "app"), Some((removal.entity.clone(), rate)));
        story.then(removal);
    }
    assert_eq!(story.image, without);
    assert_eq!(story.then(set(Default, Absent, 1)).then(ClearQuotas).image, without);
}

#[test]
fn quotas_are_bounded_in_number_and_length() {
    let mut image = cluster(1);
    let numbered = |number: usize, rate| set(Named(number.to_string().into()), Absent, rate);
    image.quotas.0 = (0..MAX_QUOTAS).map(|number| ((numbered(number, 1).entity, Produce), 1u64)).collect();
    assert_refused(&image, numbered(MAX_QUOTAS, 1), ErrorCode::POLICY_VIOLATION, "100000 quotas");
    assert_eq!([numbered(0, 2).check(&image), numbered(0, 0).check(&image)], [Ok(()), Ok(())]);
    assert_refused(&cluster(1), set(Absent, Named("x".repeat(1025).into()), 1), ErrorCode::INVALID_REQUEST, "1024");
}
