//! The one way into the library that reads PKCS#12.

use p12_keystore::Pkcs12Archive;
use p12_keystore::error::Error;
use pkcs8::pkcs5::pbes2::SCRYPT_OID;

/// Java reads nothing that is encrypted with scrypt either, and the library panics on a cost of 0.
pub(super) fn open(store: &[u8], password: &str) -> Result<Pkcs12Archive, Error> {
    let scrypt = SCRYPT_OID.as_bytes();
    if store.windows(scrypt.len()).any(|bytes| bytes == scrypt) {
        return Err(Error::UnsupportedEncryptionScheme);
    }
    Pkcs12Archive::from_pkcs12(store, password)
}
