//! [`Bundle`]: components that are given together.

use crate::Component;

mod sealed {
    pub trait Sealed {}
}

/// A component, or a tuple of up to twelve bundles.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component or a tuple of components",
    note = "add `#[derive(Component)]`; for a buffer's element type, use `Buffer<{Self}>`"
)]
pub trait Bundle: sealed::Sealed + Send + Sync + Sized + 'static {
    #[doc(hidden)]
    fn visit_types(visitor: &mut impl TypeVisitor);

    /// In the order of `visit_types`.
    #[doc(hidden)]
    fn visit_values(&mut self, visitor: &mut impl ValueVisitor);

    /// Fails with the name of a component that is not `Clone`.
    #[doc(hidden)]
    fn try_clone(&self) -> Result<Self, &'static str>;
}

#[doc(hidden)]
pub trait TypeVisitor {
    fn visit<T: Component>(&mut self);
}

#[doc(hidden)]
pub trait ValueVisitor {
    fn visit<T: Component>(&mut self, value: &mut T);
}

impl<T: Component> sealed::Sealed for T {}

impl<T: Component> Bundle for T {
    fn visit_types(visitor: &mut impl TypeVisitor) {
        visitor.visit::<T>();
    }

    #[inline(always)]
    fn visit_values(&mut self, visitor: &mut impl ValueVisitor) {
        visitor.visit(self);
    }

    fn try_clone(&self) -> Result<Self, &'static str> {
        T::abilities().clone.map(|clone| clone(self)).ok_or(T::SPEC.name)
    }
}

/// Invokes a macro with each list of up to twelve type names.
#[doc(hidden)]
#[macro_export]
macro_rules! for_tuples {
    ($each:ident) => {
        $crate::for_tuples!($each: A B C D E F G H I J K L);
    };
    ($each:ident:) => {
        $each!();
    };
    ($each:ident: $first:ident $($rest:ident)*) => {
        $each!($first $($rest)*);
        $crate::for_tuples!($each: $($rest)*);
    };
}

macro_rules! tuple {
    ($($name:ident)*) => {
        impl<$($name: Bundle),*> sealed::Sealed for ($($name,)*) {}

        #[allow(non_snake_case, unused)]
        impl<$($name: Bundle),*> Bundle for ($($name,)*) {
            fn visit_types(visitor: &mut impl TypeVisitor) {
                $($name::visit_types(visitor);)*
            }

            #[inline(always)]
            fn visit_values(&mut self, visitor: &mut impl ValueVisitor) {
                let ($($name,)*) = self;
                $($name.visit_values(visitor);)*
            }

            fn try_clone(&self) -> Result<Self, &'static str> {
                let ($($name,)*) = self;
                Ok(($($name.try_clone()?,)*))
            }
        }
    };
}

for_tuples!(tuple);
