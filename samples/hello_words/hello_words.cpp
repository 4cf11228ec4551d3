// Iveely's WordCount: one input emits nine words 100 times each, and four outputs count them.
#include <millrace/millrace.h>

#include <iostream>
#include <map>
#include <string>
#include <vector>

using namespace millrace;

class WordOutput : public IOutput {
 public:
  void execute(const Tuple& tuple) override { ++counts_[std::string(tuple.getString(0))]; }
  void end() override {
    for (const auto& [word, count] : counts_) std::cout << getName() << ':' << word << ',' << count << '\n';
  }

 private:
  std::map<std::string, int> counts_;
};

class WordInput : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word"}, {0}); }
  void toOutput(StreamChannel& out) override { out.addOutputTo<WordOutput>(); }
  void nextTuple() override {
    if (next_ == words_.size()) return channel().emitEnd();
    for (int i = 0; i < 100; ++i) channel().emit(words_[next_]);
    ++next_;
  }

 private:
  std::vector<std::string> words_{"one", "two", "three", "four", "five", "six", "seven", "eight", "nine"};
  std::size_t next_ = 0;
};

int main(int argc, char** argv) {
  TopologyBuilder builder(Mode::Local, "hello_words");
  builder.setInput<WordInput>(1);
  builder.setOutput<WordOutput>(4);
  builder.setSlave(2);
  return TopologySubmitter::submit(builder, argc, argv);
}
