//! The parts of requests about SASL and users' credentials. Each is refused as a whole.

use std::collections::BTreeSet;

use klamm_protocol::messages::alter_user_scram_credentials::*;
use klamm_protocol::messages::describe_user_scram_credentials::*;
use klamm_protocol::messages::sasl_authenticate::*;
use klamm_protocol::messages::sasl_handshake::*;

use super::{Name, Parts, Sieve};

impl Parts for SaslHandshakeRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> SaslHandshakeResponse {
        SaslHandshakeResponse { error_code: sieve.whole(), ..Default::default() }
    }

    fn set_throttle_time(_: &mut SaslHandshakeResponse, _: i32) {}
}

impl Parts for SaslAuthenticateRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> SaslAuthenticateResponse {
        SaslAuthenticateResponse { error_code: sieve.whole(), error_message: None, ..Default::default() }
    }

    fn set_throttle_time(_: &mut SaslAuthenticateResponse, _: i32) {}
}

impl Parts for DescribeUserScramCredentialsRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DescribeUserScramCredentialsResponse {
        let error_code = sieve.whole();
        let result = DescribeUserScramCredentialsResult { error_code, error_message: None, ..Default::default() };
        let results = vec![result; self.users.as_ref().map_or(0, Vec::len)];
        DescribeUserScramCredentialsResponse { error_code, error_message: None, results, ..Default::default() }
    }

    throttle_time!();
}

impl Parts for AlterUserScramCredentialsRequest {
    const NAMES: &'static [Name] = &[];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> AlterUserScramCredentialsResponse {
        let error_code = sieve.whole();
        let users = self.deletions.iter().map(|it| &it.name).chain(self.upsertions.iter().map(|it| &it.name));
        let refusal =
            |user: &String| AlterUserScramCredentialsResult { user: user.clone(), error_code, error_message: None };
        let results = users.collect::<BTreeSet<_>>().into_iter().map(refusal).collect();
        AlterUserScramCredentialsResponse { results, ..Default::default() }
    }

    throttle_time!();
}
