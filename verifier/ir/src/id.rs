//! The indices by which the parts of a program refer to each other.

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id!(FunctionId);
id!(GlobalId);
id!(BlockId);
id!(RecordId);
id!(
    /// A scalar local whose address is never taken, or a temporary.
    Register
);
id!(
    /// A local that lives in memory.
    SlotId
);
