//! Calls to the host, in the protocol of ROCclr's `devhostcall.cpp` and `devhcmessages.cpp`.
//!
//! A wave takes a packet from the free stack, fills a slot for each lane, pushes it on the ready stack, rings the
//! doorbell and waits for the host to clear its flag. A lane's message may take many packets.

use std::collections::HashMap;

use super::format::{Arguments, format};
use super::{Console, HostError, Served, Stream, little_endian};
use crate::Memory;
use crate::wave::lanes;

/// A kernel does not expect the free stack to be empty, so there is a packet for every wave that can be resident.
const PACKETS: u64 = 1 << 15;
const PRINTF_SERVICE: u32 = 2;
/// The most bytes of messages that have begun and not ended.
const OPEN_BYTES: usize = 256 << 20;

// The parts of the buffer. The doorbell is an `amd_signal_t`.
const READY_STACK: u64 = 32;
const SIGNAL: u64 = 64;
const SIGNAL_VALUE: u64 = SIGNAL + 8;
const MAILBOX: u64 = 128;
const HEADERS: u64 = 256;
const HEADER_BYTES: u64 = 24;
const PAYLOADS: u64 = HEADERS + PACKETS * HEADER_BYTES;
const SLOT_BYTES: u64 = 64;
const PAYLOAD_BYTES: u64 = 64 * SLOT_BYTES;

// The first word of a slot. Between its flags and its message's number is the count of the words that follow.
const BEGIN: u64 = 1;
const END: u64 = 2;
const COUNT_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// How the host learns that a packet is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doorbell {
    /// The signal has a mailbox, as on a GPU, so the wave sends an interrupt.
    Interrupt,
    /// The host watches the signal's value.
    Watched,
}

/// A whole message's text, and where it goes.
type Printed = (Stream, Vec<u8>);

pub(super) struct Hostcalls {
    address: u64,
    messages: HashMap<u64, Vec<u8>>,
    begun: u64,
    open_bytes: usize,
}

impl Hostcalls {
    pub fn allocate(memory: &mut Memory, doorbell: Doorbell) -> Served<Self> {
        const USER_SIGNAL: u64 = 1;
        const EVENT: u64 = 7;
        let address = memory.allocate(PAYLOADS + PACKETS * PAYLOAD_BYTES)?;
        let mailbox = if doorbell == Doorbell::Interrupt { address + MAILBOX } else { 0 };
        // A pointer to a packet has a tag above its index, so that none is zero.
        let (free_stack, index_mask) = (PACKETS, PACKETS - 1);
        let fields = [address + HEADERS, address + PAYLOADS, address + SIGNAL, free_stack, 0, index_mask];
        memory.write(address, fields.map(u64::to_le_bytes).as_flattened())?;
        memory.write(address + SIGNAL, [USER_SIGNAL, 1, mailbox, EVENT].map(u64::to_le_bytes).as_flattened())?;
        let headers: Vec<_> = (1..PACKETS).map(|next| [next.to_le_bytes(), [0; 8], [0; 8]]).collect();
        memory.write(address + HEADERS, headers.as_flattened().as_flattened())?;
        Ok(Self { address, messages: HashMap::new(), begun: 0, open_bytes: 0 })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn doorbell(&self) -> u64 {
        self.address + SIGNAL_VALUE
    }

    pub fn serve(&mut self, memory: &mut Memory, console: &mut Console) -> Served {
        let mut packet = little_endian(memory.read(self.address + READY_STACK, 8)?);
        memory.write(self.address + READY_STACK, &[0; 8])?;
        while packet != 0 {
            let header = self.address + HEADERS + packet % PACKETS * HEADER_BYTES;
            let payload = self.address + PAYLOADS + packet % PACKETS * PAYLOAD_BYTES;
            let field = |offset: u64, len| memory.read(header + offset, len).map(little_endian);
            let (next, active, service, control) = (field(0, 8)?, field(8, 8)?, field(16, 4)? as u32, field(20, 4)?);
            // This also ends a stack that leads back into itself.
            if control & 1 == 0 {
                return Err(HostError::Protocol("a packet on the ready stack is not marked as ready"));
            }
            if service != PRINTF_SERVICE {
                return Err(HostError::Service(service));
            }
            for (index, lane) in lanes(active).enumerate() {
                let slot = payload + lane as u64 * SLOT_BYTES;
                let (answer, text) = self.receive(memory.read(slot, SLOT_BYTES as usize)?)?;
                memory.write(slot, &answer.to_le_bytes())?;
                text.into_iter().for_each(|(stream, text)| console.write(stream, text, index == 0));
            }
            memory.write(header + 20, &(control as u32 & !1).to_le_bytes())?;
            packet = next;
        }
        Ok(())
    }

    /// Adds a slot to its message. Gives the answer, and the text if the message has ended.
    fn receive(&mut self, slot: &[u8]) -> Served<(u64, Option<Printed>)> {
        let mut descriptor = little_endian(&slot[..8]);
        if descriptor & BEGIN != 0 {
            self.begun += 1;
            self.messages.insert(self.begun, Vec::new());
            self.open_bytes += SLOT_BYTES as usize;
            descriptor = self.begun << ID_SHIFT | descriptor & 0xff & !BEGIN;
        }
        let (id, words) = (descriptor >> ID_SHIFT, &slot[8..][..8 * (descriptor >> COUNT_SHIFT & 7) as usize]);
        let message = self.messages.get_mut(&id).ok_or(HostError::Protocol("a message goes on that has not begun"))?;
        message.extend(words);
        self.open_bytes += words.len();
        if self.open_bytes > OPEN_BYTES {
            return Err(HostError::Protocol("more than 256 MiB of messages have begun and not ended"));
        }
        if descriptor & END == 0 {
            return Ok((descriptor, None));
        }
        let message = self.messages.remove(&id).unwrap_or_default();
        self.open_bytes -= message.len() + SLOT_BYTES as usize;
        let Some((control, rest)) = message.split_at_checked(8).filter(|(control, _)| little_endian(control) <= 1)
        else {
            return Err(HostError::Protocol("a message names no stream"));
        };
        let mut arguments = Arguments::in_words(rest);
        let text = format(arguments.string().unwrap_or_default(), arguments);
        Ok((text.len() as u64, Some((Stream::of(little_endian(control)), text))))
    }
}
