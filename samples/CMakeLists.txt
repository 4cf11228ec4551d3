foreach(sample hello_words wordcount upper_suffix direct_grouping rolling_top_words)
  millrace_add_topology(${sample} ${sample}/${sample}.cpp)
endforeach()
