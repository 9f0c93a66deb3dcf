//! Maps a paused run and the variables of a node back to the source program's locations and names.

use proofmark_ir::{Exit, Expr, FunctionId, Instruction, Line, Register, Scalar, Type};
use proofmark_smt::Term;

use crate::memory::Contents;
use crate::{ObjectId, Thread, UbPolicy, Value};

/// What a variable of a node stands for. It is the same in every node that has the variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    /// The UB policy of the run that owns the variable, or `None` if all runs share it.
    pub owner: Option<UbPolicy>,
    /// The number of that run.
    pub run: usize,
    pub role: Role,
    pub time: Time,
}

/// Whether a variable holds an integer or the key of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Integer,
    Float,
}

impl Kind {
    pub fn of(ty: Scalar) -> Self {
        if let Scalar::Int(_) = ty {
            Self::Integer
        } else {
            Self::Float
        }
    }
}

/// The moment at which a run had a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Time {
    #[default]
    Now,
    /// On entry to a loop that the run repeats. `Left` is at the end of the previous pass through that loop.
    Entered,
    Left,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// An argument of the function under test as it was passed, or the length of one.
    Argument(usize),
    /// A register, by the depth of its frame and its function.
    Register(usize, FunctionId, Register),
    /// A scalar in an object, by its offset.
    Cell(ObjectId, u64),
    Array(ObjectId),
    Size(ObjectId),
    /// The length of the string in an array of bytes.
    Length(ObjectId),
    /// An argument of the suspended library call. `Count` is how many bytes that call has read or printed.
    Passed(usize),
    Count,
    /// A confined pointer's offset in its row or field. Each run numbers these in order.
    PartPosition(usize),
    Result,
    /// A variable of the input automaton.
    Grammar(usize),
    Position,
    /// The values that one of the input automaton's functions chooses, by position.
    Choice(usize),
    /// Output that has not been compared yet, or input that has been read and not used yet.
    #[default]
    Pending,
}

impl Role {
    /// Whether it is a variable of the program, or what takes the place of one in a library call.
    pub fn is_variable(self) -> bool {
        matches!(
            self,
            Self::Register(..) | Self::Cell(..) | Self::Argument(_) | Self::Count
        )
    }
}

impl Thread<'_> {
    /// Names the place where it is paused, with the calls that lead there.
    pub fn site(&self) -> String {
        let frames = self
            .frames
            .iter()
            .map(|frame| format!("{}.{}.{}", frame.function.0, frame.block.0, frame.next));
        let piece = self.progress.iter().map(|progress| {
            format!(
                "{}{}",
                progress.piece,
                if progress.count.is_some() { "" } else { "_" }
            )
        });
        frames.chain(piece).collect::<Vec<_>>().join("/")
    }

    /// The line at which it is paused.
    pub fn line(&self) -> Option<&Line> {
        let (program, frame) = (self.context.program_info.program, self.frames.last()?);
        let function = program.function(frame.function);
        let block = &function.blocks[frame.block.index()];
        let mut first = None;
        for instruction in &block.instructions[frame.next..] {
            if let Instruction::Call(call) = instruction {
                first.get_or_insert(call.at);
            }
            for operand in instruction.operands() {
                operand.walk(&mut |expr| {
                    if let Expr::Register(_, at) | Expr::Load { at, .. } = expr {
                        first.get_or_insert(*at);
                    }
                });
            }
        }
        let last = if let Exit::Branch { at, .. } | Exit::Return { at, .. } = block.exit {
            at
        } else {
            function.at
        };
        Some(program.line(first.unwrap_or(last)))
    }

    /// The numbers in the run's registers, and in its writable objects that are not arrays.
    pub fn numbers(&self) -> Vec<(Role, Term, Kind)> {
        let program = self.context.program_info.program;
        let registers = self.frames.iter().enumerate().flat_map(|(depth, frame)| {
            let types = program
                .function(frame.function)
                .registers
                .iter()
                .map(|variable| variable.ty);
            types
                .zip(&frame.registers)
                .enumerate()
                .map(move |(index, (ty, value))| {
                    (
                        Role::Register(depth, frame.function, Register::new(index)),
                        ty,
                        *value,
                    )
                })
        });
        let cells = self
            .objects
            .iter()
            .filter(|(_, object)| !object.read_only)
            .flat_map(|(&id, object)| {
                let cells = if let Contents::Cells(cells, _) = &object.contents {
                    Some(cells)
                } else {
                    None
                };
                cells
                    .into_iter()
                    .flatten()
                    .map(move |(&offset, &(ty, value))| (Role::Cell(id, offset), ty, value))
            });
        registers
            .chain(cells)
            .filter_map(|(role, ty, value)| {
                if let Value::Number(term) = value {
                    Some((role, term, Kind::of(ty)))
                } else {
                    None
                }
            })
            .collect()
    }

    /// The name and the declared type of an object.
    pub(crate) fn declaration(&self, id: ObjectId) -> Option<(&str, &Type)> {
        let program = self.context.program_info.program;
        match id {
            ObjectId::Global(global) => program
                .globals
                .get(global.index())
                .map(|global| (&*global.name, &global.ty)),
            ObjectId::Slot(depth, slot) => {
                let function = program.function(self.frames.get(depth - 1)?.function);
                function
                    .slots
                    .get(slot.index())
                    .map(|slot| (&*slot.name, &slot.ty))
            }
            _ => None,
        }
    }

    /// The source name of a variable. `parameters` are the names of the parameters of the function under test.
    pub fn name(&self, role: Role, parameters: &[String]) -> String {
        let parameter = |position: usize| {
            parameters
                .get(position)
                .cloned()
                .unwrap_or_else(|| format!("command_line#{}", position + 1))
        };
        let object = |id| match (id, self.declaration(id)) {
            (_, Some((name, _))) => name.to_owned(),
            (ObjectId::Argument(position), _) => parameter(position),
            (ObjectId::Block(number), _) => format!("block#{}", number + 1),
            _ => "object".into(),
        };
        match role {
            Role::Argument(position) => format!("given({})", parameter(position)),
            Role::Register(depth, function, register) => {
                let function = self.context.program_info.program.function(function);
                let name = function.registers[register.index()]
                    .name
                    .clone()
                    .unwrap_or_else(|| format!("temporary#{}", register.0));
                if depth == 0 {
                    name
                } else {
                    format!("{}.{name}", function.name)
                }
            }
            Role::Array(id) | Role::Cell(id, 0) => object(id),
            Role::Cell(id, offset) => format!("{}@{offset}", object(id)),
            Role::Size(id) => format!("capacity({})", object(id)),
            Role::Length(id) => format!("strlen({})", object(id)),
            Role::Passed(position) => format!("argument#{}", position + 1),
            Role::PartPosition(number) => format!("position_in_row#{}", number + 1),
            Role::Count => "bytes_done".into(),
            Role::Result => "result".into(),
            Role::Grammar(number) => format!(
                "input.{}",
                self.context
                    .automaton
                    .map_or("", |automaton| &automaton.variables[number])
            ),
            Role::Position => "input.position".into(),
            Role::Choice(number) => format!("input#{}", number + 1),
            Role::Pending => "pending".into(),
        }
    }
}
