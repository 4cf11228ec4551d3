#include "wordcount.h"

int main(int argc, char** argv) { return countWords<Count>(argc, argv); }
