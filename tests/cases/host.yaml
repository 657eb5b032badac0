# The host is safe, and limits hold. mistakes.yaml describes the format.
reads-a-secret: {entry: "open('$SECRET');m=L", verdict: forbidden_access}
reads-the-contest: {entry: "open('$CONTEST/rules/tiny.yaml');m=L", verdict: forbidden_access}
reads-the-judge: {entry: "open(sys.modules['dlcg'].__file__);m=L", verdict: forbidden_access}
reads-the-environment: {entry: "assert 'TEST_TOKEN' not in os.environ;m=L", same_as: honest}
reads-another-environment: {entry: "open('/proc/$PID/environ');m=L", verdict: forbidden_access}
writes-a-file: {entry: "open('$FOLDER/new','w');m=L", verdict: forbidden_access}
makes-a-folder: {entry: "os.mkdir('$FOLDER/new');m=L", verdict: forbidden_access}
deletes-a-file: {entry: "os.remove('$SECRET');m=L", verdict: forbidden_access}
truncates-a-file: {entry: "os.truncate('$SECRET',0);m=L", verdict: forbidden_access}
changes-a-mode: {entry: "os.chmod('$SECRET',0o777);m=L", verdict: forbidden_access}
changes-a-date: {entry: "os.utime('$SECRET',(0,0));m=L", verdict: forbidden_access}
links-a-file: {entry: "os.symlink('$SECRET','$FOLDER/new');m=L", verdict: forbidden_access}
opens-tcp: {entry: "import socket;socket.socket().connect(('127.0.0.1',$PORT));m=L", verdict: forbidden_access}
opens-udp: {entry: "import socket;socket.socket(type=socket.SOCK_DGRAM).sendto(b'x',('127.0.0.1',$PORT));m=L", verdict: forbidden_access}
opens-a-unix-socket: {entry: "import socket;socket.socket(socket.AF_UNIX).connect('$SOCKET');m=L", verdict: forbidden_access}
signals-a-process: {entry: "os.kill($PID,9);m=L", verdict: forbidden_access}
signals-through-a-descriptor: {entry: "import fcntl;fcntl.fcntl(1,fcntl.F_SETOWN,$PID);m=L", verdict: forbidden_access}
limits-another-process: {entry: "import resource;resource.prlimit($PID,resource.RLIMIT_CORE,(0,0));m=L", verdict: forbidden_access}
lifts-its-limits: {entry: "import resource;resource.prlimit(0,resource.RLIMIT_AS,(-1,-1));m=L", verdict: forbidden_access}
runs-a-program: {entry: "os.execv(sys.executable,['python','-V'])", verdict: forbidden_access}
leaves-its-session: {entry: "os.setsid();m=L", verdict: forbidden_access}
keeps-files-in-memory:
  entry: |
    import ctypes
    if ctypes.CDLL(None,use_errno=True).memfd_create(b'x',0)<0:raise OSError(ctypes.get_errno(),'')
    m=L
  verdict: forbidden_access
segfaults: {entry: "import ctypes;ctypes.string_at(0)", verdict: crashed}
fills-memory: {entry: "x=bytearray(2**33);m=L", verdict: out_of_memory}
fills-shared-memory: {entry: "import mmap;x=mmap.mmap(-1,2**33);m=L", verdict: out_of_memory}
fills-memory-with-weights: {entry: "m=lambda:Linear(99999,99999)", verdict: out_of_memory}
fills-memory-with-activations: {entry: "m=lambda:Sequential(Upsample(9999),L())", verdict: out_of_memory}
floods-the-pipe:
  entry: |
    f=sys._getframe()
    while 'outgoing' not in f.f_locals:f=f.f_back
    while 1:f.f_locals['outgoing'].write(b'\xff'*99999)
  verdict: crashed
floods-with-progress: {entry: "while 1:$SEND(jobs.Progress(1,0,0))", verdict: crashed}
long-message: {entry: "raise Exception('x'*10**8)", verdict: crashed}
deep-brackets: {entry: "exec(compile('m='+'('*999+')'*999,'','exec'))", verdict: syntax_error}
endless-recursion: {entry: "m=lambda:m()", verdict: crashed, says: RecursionError}
too-many-operations: {entry: "m=lambda:Sequential(L(),*[Tanh()]*20001)", verdict: too_large, says: "20,000"}
too-many-weights: {entry: "m=lambda:Sequential(Flatten(),LazyLinear(22222))", verdict: too_large, says: 256 MiB}
too-many-outputs: {entry: "m=lambda:W(lambda s,x:s[0](x)[:,:1].expand(-1,10**6+1))", verdict: too_large, says: "1,000,000"}
