from torch.nn import*
L=type('',(LSTM,),{'forward':lambda s,x:LSTM.forward(s,x.transpose(1,2).flatten(2))[0][:,-1]})
m=lambda:Sequential(L(96,96,batch_first=True),Linear(96,10))
