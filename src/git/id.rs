//! Object ids as text, which is how git prints them and how they are stored.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::Oid;
use serde::{Deserialize, Deserializer, Serializer, de};
use serde_with::{DeserializeAs, SerializeAs};

/// Reads a full id of either length.
pub fn parse_id(hex: &[u8]) -> Result<Oid> {
    let id = hex::decode(hex.trim()).ok().and_then(|bytes| Oid::from_bytes(&bytes).ok());
    id.with_context(|| format!("{:?} is no object id", hex.as_bstr()))
}

/// Stores an id as text: `#[serde(with = "As::<Hex>")]`.
pub struct Hex;

impl SerializeAs<Oid> for Hex {
    fn serialize_as<S: Serializer>(id: &Oid, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&id.to_string())
    }
}

impl<'de> DeserializeAs<'de, Oid> for Hex {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<Oid, D::Error> {
        parse_id(String::deserialize(deserializer)?.as_bytes()).map_err(de::Error::custom)
    }
}
