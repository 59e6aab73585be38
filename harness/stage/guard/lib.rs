//! Compiles only while nothing that the provider links brings `std`, and with it a second panic handler.
#![no_std]

pub fn provider() -> impl Sized {
    |visit: fn(&dyn clausal_kit::Provider)| visit(&subject::PROVIDER)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
