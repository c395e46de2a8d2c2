/* Reaches MPI only through a library. */
void greet(void);

int main(void) {
    greet();
    return 0;
}
