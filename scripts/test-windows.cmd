@echo off
rem Traces real processes on this Windows host. Run it from an elevated prompt, with Go on PATH.
setlocal
cd /d "%~dp0.."
set KINSPAN_REQUIRE_KERNEL=1
go test -count=1 ./etw/... || exit /b 1
go test -count=1 -v -run Windows ./e2e
