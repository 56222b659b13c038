package etwtest

import (
	"fmt"
	"time"
)

// The pids and paths in the synthetic incidents.
const (
	AgentPID   = 1000
	ChildPID   = 2000
	Antivirus  = `C:\Program Files\Vendor AV\hook64.dll`
	Nomad      = `C:\Nomad\nomad.exe`
	providerAt = `C:\work\.terraform\providers\`

	addressInUse = 0xC000020A
)

func (s *Script) service(path, commandLine string) *Process {
	return s.Running(Process{PID: AgentPID, Parent: 600, Path: path, CommandLine: commandLine})
}

func (s *Script) startProvider() (terraform, provider *Process) {
	const name = "terraform-provider-aws_v5.0.0_x5.exe"
	terraform = s.Start(Process{PID: AgentPID, Parent: 600, Session: 1, Path: `C:\tools\terraform.exe`, CommandLine: "terraform plan -var token=hunter2"})
	s.Socket(terraform).Close() // Go probes the network stack as it starts
	s.Wait(time.Second)
	provider = s.Start(Process{PID: ChildPID, Parent: AgentPID, Thread: 1004, Session: 1, Path: providerAt + name, CommandLine: ".terraform/providers/" + name})
	for _, library := range []string{provider.Path, `C:\Windows\System32\ntdll.dll`, providerAt + "own.dll", Antivirus} {
		s.Load(provider, library)
	}
	return terraform, provider
}

// StalledPlugin is a provider that loads a third party's DLL, never listens, and is killed after a minute.
func StalledPlugin() *Script {
	s := NewScript()
	terraform, provider := s.startProvider()
	s.Wait(time.Minute)
	s.Exit(provider, 1)
	s.Exit(terraform, 1)
	return s
}

// HealthyPlugin finds its first port taken, listens on the next, and serves for a minute.
func HealthyPlugin() *Script {
	s := NewScript()
	terraform, provider := s.startProvider()
	taken := s.Socket(provider)
	taken.Bind("127.0.0.1:10000", "", addressInUse)
	taken.Close()
	listener := s.Socket(provider)
	listener.Bind("127.0.0.1:10001", "127.0.0.1:10001", 0)
	listener.Listen()
	client := s.Socket(terraform)
	client.Connect("127.0.0.1:10001")
	s.Wait(time.Millisecond)
	client.Connected(0)
	listener.Accept("127.0.0.1:50000")
	s.Wait(time.Minute)
	listener.Close()
	s.Exit(provider, 0)
	s.Exit(terraform, 0)
	return s
}

// FailedHelper is a service's sandboxed child that exits with 0xC0000142.
func FailedHelper() *Script {
	s := NewScript()
	s.service(Nomad, Nomad+" agent")
	s.Wait(time.Second)
	helper := s.Start(Process{PID: ChildPID, Parent: AgentPID, Thread: 1004, Path: Nomad, CommandLine: Nomad + " template-render write", Integrity: "S-1-16-4096"})
	s.Load(helper, Antivirus)
	s.Wait(50 * time.Millisecond)
	s.Exit(helper, 0xC0000142)
	s.Wait(time.Second)
	return s
}

// LeakingJobs is an agent that writes its own executable's DACL before each job.
func LeakingJobs(jobs int) *Script {
	s := NewScript()
	nomad := s.service(Nomad, Nomad+" agent")
	for job := range uint32(jobs) {
		s.Wait(time.Second)
		s.SetSecurity(nomad, Nomad, 0)
		s.Exit(s.Start(Process{PID: ChildPID + 4*(job%50), Parent: AgentPID, Thread: 1004, Path: Nomad, CommandLine: Nomad + " template-render write"}), 0)
	}
	return s
}

// ConcurrentCommands is four commands at once. The nth has pid ChildPID+4n, is started by thread 1100+4n, and exits with n.
func ConcurrentCommands() *Script {
	s := NewScript()
	s.service(`C:\Salt\python.exe`, `C:\Salt\python.exe C:\Salt\Scripts\salt-minion`)
	s.Wait(time.Second)
	var commands []*Process
	for n := range uint32(4) {
		commands = append(commands, s.Start(Process{
			PID: ChildPID + 4*n, Parent: AgentPID, Thread: 1100 + 4*n, Path: `C:\Windows\System32\cmd.exe`, CommandLine: fmt.Sprintf(`cmd.exe /c "exit %d"`, n),
		}))
	}
	for n, command := range commands {
		s.Wait(10 * time.Millisecond)
		s.Exit(command, uint32(n))
	}
	return s
}
