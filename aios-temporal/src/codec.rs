//! Keeps values out of Temporal's history: a small payload is sealed, and a large one is stored.
//!
//! Any value may hold a secret that only some other machine knows to be one, so none goes as it is.

use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use object_store::PutMode;
use prost::Message;
use temporalio_common::data_converters::{
    PayloadCodec, PayloadConversionError, SerializationContextData,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

use crate::error::Error;
use crate::store::Store;

/// With this, the widest window of orders fits in one message to the server, which may be 4 MB.
const LARGEST_SEALED: usize = 4096;

const ENCODING: &str = "encoding";
const SEALED: &[u8] = b"binary/aios-sealed";
const STORED: &[u8] = b"binary/aios-stored";

type Converted = BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>>;

#[derive(Clone)]
pub struct Codec {
    store: Store,
    key: Arc<RandomizedNonceKey>,
    /// Tells one store from another, by whatever path it is reached.
    pub store_id: String,
}

impl Codec {
    /// The first to use a store makes its key.
    pub async fn of(store: Store) -> Result<Codec, Error> {
        if !store.has("key").await? {
            store.put("key", random::<32>(&store)?.into(), PutMode::Create).await?;
        }
        let secret = store.get("key").await?.unwrap_or_default();
        let key = RandomizedNonceKey::new(&AES_256_GCM_SIV, &secret)
            .map_err(|_| store.error("its `key` is damaged"))?;
        Ok(Codec {
            store,
            key: Arc::new(key),
            store_id: blake3::hash(&secret).to_hex()[..8].into(),
        })
    }

    async fn hide(self, payload: Payload) -> Result<Payload, Error> {
        let mut bytes = payload.encode_to_vec();
        let (encoding, data) = if bytes.len() <= LARGEST_SEALED {
            let nonce = self
                .key
                .seal_in_place_append_tag(Aad::empty(), &mut bytes)
                .map_err(|cause| self.store.error(cause))?;
            (SEALED, [&nonce.as_ref()[..], &bytes].concat())
        } else {
            let name = format!("payloads/{:032x}", u128::from_le_bytes(random(&self.store)?));
            self.store.put(&name, bytes, PutMode::Overwrite).await?;
            (STORED, name.into())
        };
        Ok(Payload {
            metadata: [(ENCODING.into(), encoding.into())].into(),
            data,
            ..Payload::default()
        })
    }

    async fn reveal(self, mut payload: Payload) -> Result<Payload, Error> {
        let bytes = match payload.metadata.get(ENCODING).map(Vec::as_slice) {
            Some(SEALED) => {
                payload.data.split_first_chunk_mut::<NONCE_LEN>().and_then(|(nonce, sealed)| {
                    Some(
                        self.key
                            .open_in_place(Nonce::from(&*nonce), Aad::empty(), sealed)
                            .ok()?
                            .to_vec(),
                    )
                })
            }
            Some(STORED) => self.store.get(&String::from_utf8_lossy(&payload.data)).await?,
            // Whoever can reach the server, but not the store, can give a worker nothing to do.
            _ => None,
        };
        let payload = bytes.and_then(|bytes| Payload::decode(bytes.as_slice()).ok());
        payload.ok_or_else(|| {
            self.store.error("a payload is not from this store, or has been removed from it")
        })
    }

    fn each<F>(&self, payloads: Vec<Payload>, convert: fn(Codec, Payload) -> F) -> Converted
    where
        F: Future<Output = Result<Payload, Error>> + Send + 'static,
    {
        try_join_all(payloads.into_iter().map(|payload| convert(self.clone(), payload)))
            .map(|all| all.map_err(|error| PayloadConversionError::EncodingError(error.into())))
            .boxed()
    }
}

impl PayloadCodec for Codec {
    fn encode(&self, _: &SerializationContextData, payloads: Vec<Payload>) -> Converted {
        self.each(payloads, Codec::hide)
    }

    fn decode(&self, _: &SerializationContextData, payloads: Vec<Payload>) -> Converted {
        self.each(payloads, Codec::reveal)
    }
}

fn random<const N: usize>(store: &Store) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map(|()| bytes).map_err(|cause| store.error(cause))
}
