//! Threshold keys and signatures, checked by the makers' own crates.

use crate::deploy;
use candid::{CandidType, Deserialize, Principal, decode_one, encode_one};
use ic_cdk_management_canister::{VetKDCurve, VetKDKeyId};
use ic_vetkeys::{EncryptedVetKey, MasterPublicKey, TransportSecretKey};
use pocket_ic::{PocketIc, PocketIcBuilder, update_candid};

const NAMES: [&str; 2] = ["key_1", "test_key_1"];
const MESSAGE: &[u8] = b"a message of any length";
const DIGEST: [u8; 32] = [7; 32];

#[derive(CandidType, Clone, Copy)]
#[allow(non_camel_case_types)]
enum Scheme {
    secp256k1,
    secp256r1,
    bip340secp256k1,
    ed25519,
    bls12_381_g2,
}

#[derive(CandidType)]
struct KeyId {
    curve: Scheme,
    algorithm: Scheme,
    name: String,
}

#[derive(CandidType, Clone)]
struct Taproot {
    merkle_root_hash: Vec<u8>,
}

#[derive(CandidType, Clone)]
#[allow(non_camel_case_types)]
enum Aux {
    bip341(Taproot),
}

/// The fields of all six methods. Each method passes over those of the others.
#[derive(CandidType)]
struct Request {
    key_id: KeyId,
    derivation_path: Vec<Vec<u8>>,
    message_hash: Vec<u8>,
    message: Vec<u8>,
    aux: Option<Aux>,
    context: Vec<u8>,
    input: Vec<u8>,
    transport_public_key: Vec<u8>,
}

#[derive(CandidType, Deserialize)]
struct Answer {
    public_key: Option<Vec<u8>>,
    chain_code: Option<Vec<u8>>,
    signature: Option<Vec<u8>>,
    encrypted_key: Option<Vec<u8>>,
}

fn path() -> Vec<Vec<u8>> {
    vec![b"wallet".to_vec(), vec![], vec![0xff; 300]]
}

fn request(scheme: Scheme, name: &str) -> Request {
    Request {
        key_id: KeyId {
            curve: scheme,
            algorithm: scheme,
            name: name.into(),
        },
        derivation_path: path(),
        message_hash: DIGEST.into(),
        message: MESSAGE.into(),
        aux: None,
        context: vec![],
        input: MESSAGE.into(),
        transport_public_key: vec![],
    }
}

struct Signer {
    pic: PocketIc,
    canister: Principal,
}

impl Signer {
    fn new() -> Self {
        let builder = PocketIcBuilder::new()
            .with_ii_subnet()
            .with_test_threshold_keys_subnet();
        let pic = builder.with_application_subnet().build();
        let canister = deploy(&pic);
        Self { pic, canister }
    }

    fn ask(&self, method: &str, request: &Request) -> Answer {
        let arguments = (method, encode_one(request).unwrap(), 30_000_000_000u128);
        let (reply,): (Result<Vec<u8>, String>,) =
            update_candid(&self.pic, self.canister, "manage", arguments).unwrap();
        decode_one(&reply.unwrap()).unwrap()
    }

    fn sign(&self, method: &str, request: &Request) -> Vec<u8> {
        self.ask(method, request).signature.unwrap()
    }

    fn assert_key(&self, method: &str, request: &Request, key: &[u8], chain_code: [u8; 32]) {
        let answer = self.ask(method, request);
        assert_eq!(answer.public_key.unwrap(), key);
        assert_eq!(answer.chain_code.unwrap(), chain_code);
    }
}

#[test]
fn ecdsa_and_bip340_on_secp256k1() {
    use ic_secp256k1::{DerivationPath, PocketIcMasterPublicKeyId::*, PublicKey};
    let signer = Signer::new();
    let path = DerivationPath::from_canister_id_and_path(signer.canister.as_slice(), &path());
    for (name, master) in NAMES.into_iter().zip([EcdsaKey1, EcdsaTestKey1]) {
        let (key, chain_code) = PublicKey::pocketic_key(master).derive_subkey(&path);
        let bytes = key.serialize_sec1(true);
        let ecdsa = request(Scheme::secp256k1, name);
        signer.assert_key("ecdsa_public_key", &ecdsa, &bytes, chain_code);
        let signature = signer.sign("sign_with_ecdsa", &ecdsa);
        assert!(key.verify_ecdsa_signature_prehashed(&DIGEST, &signature));

        let mut schnorr = request(Scheme::bip340secp256k1, name);
        signer.assert_key("schnorr_public_key", &schnorr, &bytes, chain_code);
        assert!(key.verify_bip340_signature(MESSAGE, &signer.sign("sign_with_schnorr", &schnorr)));
        for root in [vec![], vec![9; 32]] {
            schnorr.aux = Some(Aux::bip341(Taproot {
                merkle_root_hash: root.clone(),
            }));
            let signature = signer.sign("sign_with_schnorr", &schnorr);
            assert!(key.verify_bip341_signature(MESSAGE, &signature, &root));
            assert!(!key.verify_bip340_signature(MESSAGE, &signature));
        }
    }
}

#[test]
fn ecdsa_on_secp256r1() {
    use ic_secp256r1::{DerivationPath, PocketIcMasterPublicKeyId::*, PublicKey};
    let signer = Signer::new();
    let path = DerivationPath::from_canister_id_and_path(signer.canister.as_slice(), &path());
    for (name, master) in NAMES.into_iter().zip([EcdsaKey1, EcdsaTestKey1]) {
        let (key, chain_code) = PublicKey::pocketic_key(master).derive_subkey(&path);
        let request = request(Scheme::secp256r1, name);
        let bytes = key.serialize_sec1(true);
        signer.assert_key("ecdsa_public_key", &request, &bytes, chain_code);
        assert!(key.verify_signature_prehashed(&DIGEST, &signer.sign("sign_with_ecdsa", &request)));
    }
}

#[test]
fn schnorr_on_ed25519() {
    use ic_ed25519::{DerivationPath, PocketIcMasterPublicKeyId::*, PublicKey};
    let signer = Signer::new();
    let path = DerivationPath::from_canister_id_and_path(signer.canister.as_slice(), &path());
    for (name, master) in NAMES.into_iter().zip([Key1, TestKey1]) {
        let (key, chain_code) = PublicKey::pocketic_key(master).derive_subkey(&path);
        let request = request(Scheme::ed25519, name);
        let bytes = key.serialize_raw();
        signer.assert_key("schnorr_public_key", &request, &bytes, chain_code);
        let signature = signer.sign("sign_with_schnorr", &request);
        key.verify_signature(MESSAGE, &signature).unwrap();
    }
}

#[test]
fn a_vetkey_is_decrypted_and_verified() {
    let signer = Signer::new();
    let transport = TransportSecretKey::from_seed(vec![3; 32]).unwrap();
    for (name, context) in NAMES.into_iter().zip([&b""[..], b"notes"]) {
        let id = VetKDKeyId {
            curve: VetKDCurve::Bls12_381_G2,
            name: name.into(),
        };
        let key = MasterPublicKey::for_pocketic_key(&id)
            .unwrap()
            .derive_canister_key(signer.canister.as_slice())
            .derive_sub_key(context);
        let mut request = request(Scheme::bls12_381_g2, name);
        request.context = context.into();
        request.transport_public_key = transport.public_key();
        let public_key = signer.ask("vetkd_public_key", &request).public_key;
        assert_eq!(public_key.unwrap(), key.serialize());
        let encrypted = signer.ask("vetkd_derive_key", &request).encrypted_key;
        EncryptedVetKey::deserialize(&encrypted.unwrap())
            .unwrap()
            .decrypt_and_verify(&transport, &key, MESSAGE)
            .unwrap();
    }
}
