//! The [stable text](crate::encoding) of a run's state. Stored certificates depend on every word of it.

use proofmark_ir::{Callee, Stream};

use crate::encoding::{Encode, encode_as, variant};
use crate::memory::{Base, Contents, Object, Splice};
use crate::thread::{Frame, Progress};
use crate::{
    Activity, Array, Ending, Kind, ObjectId, Role, Thread, UbPolicy, Value, encode_struct,
};

encode_as!(ObjectId: |id| match id {
    ObjectId::Null => variant("null", &[]),
    ObjectId::Dead => variant("dead", &[]),
    ObjectId::Argument(position) => variant("argument", &[position]),
    ObjectId::Global(global) => variant("global", &[global]),
    ObjectId::Slot(depth, slot) => variant("slot", &[depth, slot]),
    ObjectId::Block(number) => variant("block", &[number]),
    ObjectId::Stream(descriptor) => variant("stream", &[descriptor]),
    ObjectId::ClosedStream => variant("closed_stream", &[]),
});

encode_as!(Value: |value| match value {
    Value::Unset => variant("unset", &[]),
    Value::Number(term) => variant("number", &[term]),
    Value::Bits(term, initialized) => variant("bits", &[term, &usize::from(*initialized)]),
    Value::Pointer(object, offset) => variant("pointer", &[object, offset]),
    Value::Confined(object, offset, part) => variant("confined", &[object, offset, part]),
    Value::Function(Callee::Defined(function)) => variant("function", &[function]),
    Value::Function(Callee::Library(function)) => function.encode(),
    Value::Stream(Stream::Input) => variant("stdin", &[]),
    Value::Stream(Stream::Output) => variant("stdout", &[]),
    Value::Stream(Stream::Error) => variant("stderr", &[]),
});

encode_struct!(Object, "object": start, size, read_only, contents);
encode_struct!(Array, "array": element, base, writes);
encode_struct!(Splice, "splice": target, start, length, source, from);

encode_as!(Contents: |contents| match contents {
    Contents::Cells(cells, is_zeroed) => variant("cells", &[cells, is_zeroed]),
    Contents::Array(array) => array.encode(),
});

encode_as!(Base: |base| match base {
    Base::Unset(values) => variant("unset", &[values]),
    Base::Table(values) => variant("table", &[values]),
    Base::Given(values) => variant("given", &[values]),
    Base::Corner(values, width, [rows, columns]) => variant("corner", &[values, width, rows, columns]),
    Base::Text(values, length, ranges) if ranges.is_empty() => variant("text", &[values, length]),
    Base::Text(values, length, ranges) => variant("text", &[values, length, ranges]),
    Base::Partial(values, defined) => variant("partial", &[values, defined]),
    Base::Word(word) => word.encode(),
    Base::Spliced(splice) => splice.encode(),
});

encode_struct!(Thread<'_>, "run":
    ub_policy, frames, objects, reader, output, sorting, next_token, ending, pause, is_stepping, progress,
    is_at_entry; optional files; without context, forgotten);
encode_struct!(Frame, "frame": function, block, next, registers);
encode_struct!(Progress, "in_call": arguments, piece, count, activity);

encode_as!(UbPolicy: |ub_policy| match ub_policy {
    UbPolicy::Assume => variant("assume", &[]),
    UbPolicy::Avoid => variant("avoid", &[]),
});

encode_as!(Ending: |ending| match ending {
    Ending::Returned(value) => variant("returned", &[value]),
    Ending::Exited(status) => variant("exited", &[status]),
});

encode_as!(Activity: |activity| match activity {
    Activity::Computing => variant("computing", &[]),
    Activity::Reading => variant("reading", &[]),
    Activity::Printing => variant("printing", &[]),
});

encode_as!(Kind: |kind| match kind {
    Kind::Integer => variant("integer", &[]),
    Kind::Float => variant("float", &[]),
});

encode_as!(Role: |role| match role {
    Role::Argument(position) => variant("argument", &[position]),
    Role::Register(depth, function, register) => variant("register", &[depth, function, register]),
    Role::Cell(object, offset) => variant("cell", &[object, offset]),
    Role::Array(object) => variant("array", &[object]),
    Role::Size(object) => variant("size", &[object]),
    Role::Length(object) => variant("length", &[object]),
    Role::Passed(position) => variant("passed", &[position]),
    Role::Count => variant("count", &[]),
    Role::PartPosition(number) => variant("part_position", &[number]),
    Role::Result => variant("result", &[]),
    Role::Grammar(number) => variant("grammar", &[number]),
    Role::Position => variant("position", &[]),
    Role::Choice(number) => variant("choice", &[number]),
    Role::Pending => variant("pending", &[]),
});
