//! A wallet on `k256`: a round signs one stored transaction, verifies the signature, and keeps it.

use k256::ecdsa::signature::{Signer, Verifier};
use k256::ecdsa::{Signature, SigningKey};
use support::{Checksum, Program, Random};

struct Wallet {
    key: SigningKey,
    transactions: Vec<(Vec<u8>, Option<Signature>)>,
}

impl Program for Wallet {
    fn new(size: usize, random: &mut Random) -> Self {
        Self {
            key: SigningKey::from_slice(&random.bytes(32)).expect("the bytes are a key"),
            transactions: (0..size).map(|_| (random.bytes(250), None)).collect(),
        }
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let (transaction, stored) = random.pick(&mut self.transactions);
        let signature: Signature = self.key.sign(transaction);
        assert!(
            self.key
                .verifying_key()
                .verify(transaction, &signature)
                .is_ok()
        );
        sum.add_bytes(&signature.to_bytes());
        *stored = Some(signature);
    }
}

support::export!(Wallet, ecdsa_setup, ecdsa);
