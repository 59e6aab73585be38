fn main() {
    clausal_kit::serve::serve(&subject::PROVIDER);
}
