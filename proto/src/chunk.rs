//! Packs any number of blobs of any size into chunks that stay well under gRPC's message limit.

use std::sync::Arc;
use std::{iter, mem};

use proofmark_model::Digest;

use tonic::Status;

use crate::convert::digest;
use crate::v1::Piece;

/// The most data in one message.
pub const CHUNK_BYTES: usize = 1 << 20;

/// Half of what Redis accepts as one value.
const LARGEST_BLOB: usize = 256 << 20;

/// The overhead of a piece's digest and framing, rounded up.
const PIECE_BYTES: usize = 80;

pub type Blob = (Digest, Arc<[u8]>);

/// One message of a blob stream. Its name in the public API is `Parcel`.
pub type BlobChunk = crate::v1::Parcel;

pub fn pack(blobs: Vec<Blob>) -> impl Iterator<Item = BlobChunk> + Send {
    let mut blobs = blobs.into_iter().peekable();
    let mut sent = 0;
    iter::from_fn(move || {
        let (mut pieces, mut room) = (Vec::new(), CHUNK_BYTES);
        while room > PIECE_BYTES
            && let Some((digest, bytes)) = blobs.peek()
        {
            let end = bytes.len().min(sent + room - PIECE_BYTES);
            let last = end == bytes.len();
            pieces.push(Piece {
                digest: digest.to_string(),
                data: bytes[sent..end].to_vec(),
                last,
            });
            room -= end - sent + PIECE_BYTES;
            sent = end;
            if last {
                blobs.next();
                sent = 0;
            }
        }
        (!pieces.is_empty()).then_some(BlobChunk { pieces })
    })
}

pub fn check_size(bytes: usize) -> Result<(), Status> {
    if bytes > LARGEST_BLOB {
        return Err(Status::out_of_range(format!(
            "a file, plan or result is larger than {} MiB, the most that a cluster stores",
            LARGEST_BLOB >> 20
        )));
    }
    Ok(())
}

/// Reassembles blobs from chunks, and rejects any blob that does not match its digest.
#[derive(Default)]
pub struct Unpacker {
    begun: Vec<u8>,
}

impl Unpacker {
    /// Returns the blobs that this chunk completes.
    pub fn unpack(&mut self, chunk: BlobChunk) -> Result<Vec<Blob>, Status> {
        let mut blobs = Vec::new();
        for piece in chunk.pieces {
            check_size(self.begun.len() + piece.data.len())?;
            self.begun.extend(piece.data);
            if piece.last {
                let (digest, bytes) = (digest(&piece.digest)?, mem::take(&mut self.begun));
                if Digest::of(&bytes) != digest {
                    let message = format!("content {digest} does not match its digest");
                    return Err(Status::data_loss(message));
                }
                blobs.push((digest, bytes.into()));
            }
        }
        Ok(blobs)
    }

    pub fn finish(self) -> Result<(), Status> {
        if !self.begun.is_empty() {
            return Err(Status::aborted("the transfer ended inside a blob"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use tonic::Code;

    use super::*;

    fn blob(size: usize) -> Blob {
        let mut bytes = b"seven b".repeat(size.div_ceil(7));
        bytes.truncate(size);
        (Digest::of(&bytes), bytes.into())
    }

    #[test]
    fn blobs_of_any_size_arrive_whole_in_small_messages() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let edge = CHUNK_BYTES - PIECE_BYTES;
        let sizes = [0, 1, 500, edge - 1, edge, edge + 1, 5 * CHUNK_BYTES];
        let mut lists = vec![vec![blob(0); 30_000]];
        for _ in 0..10 {
            let size = |_| sizes[random.random_range(0..sizes.len())];
            lists.push((0..6).map(size).map(blob).collect());
        }
        for sent in lists {
            let (mut unpacker, mut received) = (Unpacker::default(), Vec::new());
            for chunk in pack(sent.clone()) {
                assert!(chunk.encoded_len() <= CHUNK_BYTES);
                received.extend(unpacker.unpack(chunk).unwrap());
            }
            unpacker.finish().unwrap();
            assert!(received == sent);
        }
    }

    #[test]
    fn a_damaged_or_cut_transfer_is_refused() {
        let mut damaged = pack(vec![blob(9)]).next().unwrap();
        damaged.pieces[0].data[3] ^= 1;
        let error = Unpacker::default().unpack(damaged).unwrap_err();
        assert_eq!(error.code(), Code::DataLoss);

        let mut unpacker = Unpacker::default();
        let first = pack(vec![blob(2 * CHUNK_BYTES)]).next().unwrap();
        assert!(unpacker.unpack(first).unwrap().is_empty());
        assert_eq!(unpacker.finish().unwrap_err().code(), Code::Aborted);
    }
}
