const { question, trace } = JSON.parse(document.getElementById("data").textContent);
document.getElementById("trace").append(questionView(question), traceView(trace, question.pictures));
