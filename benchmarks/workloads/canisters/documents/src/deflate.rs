//! An asset store on `miniz_oxide`: a round compresses one file, keeps that encoding, and checks it by inflating it.

use miniz_oxide::{deflate::compress_to_vec_zlib, inflate::decompress_to_vec_zlib};
use support::{Checksum, Program, Random};

struct Asset {
    plain: Vec<u8>,
    compressed: Vec<u8>,
}

fn asset(random: &mut Random) -> Asset {
    let mut plain = Vec::new();
    for _ in 0..300 {
        plain.extend(
            format!(
                "<p id=\"{:x}\">{}</p>\n",
                random.below(1 << 20),
                random.words(16)
            )
            .bytes(),
        );
    }
    Asset {
        plain,
        compressed: Vec::new(),
    }
}

struct Assets(Vec<Asset>);

impl Program for Assets {
    fn new(size: usize, random: &mut Random) -> Self {
        Self((0..size).map(|_| asset(random)).collect())
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let asset = random.pick(&mut self.0);
        asset.compressed = compress_to_vec_zlib(&asset.plain, 6);
        let inflated =
            decompress_to_vec_zlib(&asset.compressed).expect("what was deflated inflates");
        assert!(inflated == asset.plain);
        sum.add_bytes(&asset.compressed);
    }
}

support::export!(Assets, deflate_setup, deflate);
