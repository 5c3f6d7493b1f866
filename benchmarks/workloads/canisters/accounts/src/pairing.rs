//! Certificates on `bls12_381`: a round signs one, and verifies the signature with a product of two pairings.

use bls12_381::{G1Affine, G2Affine, G2Prepared, Gt, Scalar, multi_miller_loop};
use support::{Checksum, Program, Random};

struct Certificate {
    digest: [u8; 64],
    signature: [u8; 48],
}

struct Authority {
    secret: Scalar,
    public: G2Prepared,
    generator: G2Prepared,
    certificates: Vec<Certificate>,
}

fn wide(random: &mut Random) -> [u8; 64] {
    random.bytes(64).try_into().expect("there are 64 bytes")
}

impl Program for Authority {
    fn new(size: usize, random: &mut Random) -> Self {
        let secret = Scalar::from_bytes_wide(&wide(random));
        let certificate = |_| Certificate {
            digest: wide(random),
            signature: [0; 48],
        };
        Self {
            secret,
            public: G2Affine::from(G2Affine::generator() * secret).into(),
            generator: G2Affine::generator().into(),
            certificates: (0..size).map(certificate).collect(),
        }
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let certificate = random.pick(&mut self.certificates);
        // A real scheme hashes to the curve. This is insecure, but is similar arithmetic.
        let message =
            G1Affine::from(G1Affine::generator() * Scalar::from_bytes_wide(&certificate.digest));
        certificate.signature = G1Affine::from(message * self.secret).to_compressed();

        let signature =
            G1Affine::from_compressed(&certificate.signature).expect("the signature is a point");
        let product =
            multi_miller_loop(&[(&-signature, &self.generator), (&message, &self.public)]);
        assert!(product.final_exponentiation() == Gt::identity());
        sum.add_bytes(&certificate.signature);
    }
}

support::export!(Authority, bls_setup, bls);
