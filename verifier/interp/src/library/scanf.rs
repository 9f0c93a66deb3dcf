//! The conversions of `scanf`.

use proofmark_ir::format::{self, Field, Scan, is_space};

use super::Variadic;
use crate::state::reader::Reader;
use crate::value::Value;
use crate::{Form, Machine, Step};

const EOF: u64 = -1i64 as u64;

/// What a conversion read.
enum Item {
    Number(Value),
    Bytes(Vec<u8>),
}

fn form_of(piece: &Scan) -> Option<Form> {
    let Scan::Convert { field, .. } = piece else {
        return None;
    };
    match field {
        Field::Integer(..) => Some(Form::Integer),
        Field::Floating(_) | Field::Extended => Some(Form::Float),
        Field::Word => Some(Form::Word),
        Field::Characters => Some(Form::Character),
        Field::Set(_) => Some(Form::Line),
        Field::Count(_) => None,
    }
}

impl Machine<'_> {
    pub(super) fn scan(
        &mut self,
        reader: &mut Reader,
        is_stdin: bool,
        format: u64,
        mut rest: Variadic,
    ) -> Step<u64> {
        let at = rest.call.at;
        let pieces = self.parsed(format, &rest, |it| &it.scan_formats, format::scanning)?;
        let (start, mut assigned) = (reader.position, 0);
        for (position, piece) in pieces.iter().enumerate() {
            let before = reader.position;
            let (skips, reads) = match piece {
                Scan::Space => (true, false),
                Scan::Convert {
                    field: Field::Count(_),
                    ..
                } => (false, false),
                Scan::Literal(_)
                | Scan::Convert {
                    field: Field::Characters | Field::Set(_),
                    ..
                } => (false, true),
                Scan::Convert { .. } => (true, true),
            };
            if skips {
                reader.skip_space();
            }
            let (first, form) = (reader.position, form_of(piece).filter(|_| is_stdin));
            let log = |machine: &mut Self, end| {
                form.into_iter()
                    .for_each(|form| machine.log_read((at, position), form, first..end))
            };
            if reads && reader.peek().is_none() {
                log(self, first);
                return Ok(if assigned == 0 { EOF } else { assigned });
            }
            match *piece {
                Scan::Space => {}
                Scan::Literal(wanted) if reader.take_if(|byte| byte == wanted).is_some() => {}
                Scan::Literal(_) => break,
                Scan::Convert {
                    ref field,
                    width,
                    assigns,
                } => {
                    let Some(item) = self.field(reader, field, width, start, &rest)? else {
                        break;
                    };
                    // glibc looks at the byte after a number, even if the field is full.
                    if let Field::Integer(..) | Field::Floating(_) | Field::Extended = field {
                        reader.peek();
                    }
                    log(self, reader.position);
                    if assigns {
                        let wanted = format_args!("a pointer to {}", field.scalar().name());
                        let address = self
                            .argument(&mut rest, wanted, |argument| field.accepts(argument))?
                            .bits;
                        match item {
                            Item::Number(value) if self.is_exact(field.scalar()) => {
                                let real =
                                    self.exact_input(field.scalar(), value, reader.since(first))?;
                                self.store(address, field.scalar(), real, at)?
                            }
                            Item::Number(value) => {
                                self.store(address, field.scalar(), value, at)?
                            }
                            Item::Bytes(bytes) => self.write_bytes(address, &bytes, at)?,
                        }
                        assigned += u64::from(reads);
                    }
                }
            }
            self.spend(8 + (reader.position - before) as u64)?;
        }
        Ok(assigned)
    }

    fn field(
        &self,
        reader: &mut Reader,
        field: &Field,
        width: Option<usize>,
        start: usize,
        rest: &Variadic,
    ) -> Step<Option<Item>> {
        let room = width.unwrap_or(usize::MAX);
        let terminated =
            |bytes: Vec<u8>| (!bytes.is_empty()).then(|| Item::Bytes([bytes, vec![0]].concat()));
        Ok(match field {
            Field::Integer(int, base) => reader
                .integer(room, *base, int.is_signed())
                .map(|bits| Item::Number(Value::of(bits))),
            Field::Floating(_) | Field::Extended => match reader.floating(room, field.scalar()) {
                Ok(None) => None,
                Ok(Some((value, 0))) => Some(Item::Number(value)),
                _ => {
                    return Err(
                        self.unsupported("an unusual floating number in the input", rest.call.at)
                    );
                }
            },
            Field::Characters => Some(Item::Bytes(reader.take_while(width.unwrap_or(1), |_| true))),
            Field::Word => terminated(reader.take_while(room, |byte| !is_space(byte))),
            Field::Set(members) => {
                terminated(reader.take_while(room, |byte| members[usize::from(byte)]))
            }
            Field::Count(_) => Some(Item::Number(Value::of((reader.position - start) as u64))),
        })
    }
}
