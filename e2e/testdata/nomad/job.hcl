variable "script" { type = string }

job "batch" {
  type = "batch"

  group "g" {
    restart {
      attempts = 0
      mode     = "fail"
    }
    reschedule {
      attempts  = 0
      unlimited = false
    }

    task "t" {
      driver = "raw_exec"
      env { API_KEY = "CANARY_JOB_ENV" }
      template {
        data        = "DB_PASSWORD=CANARY_TEMPLATE\n"
        destination = "secrets/app.env"
        env         = true
      }
      config {
        command = "/bin/sh"
        args    = ["-c", var.script, "--password=${DB_PASSWORD}"]
      }
      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
