! Solves twice and saves the networks, for a test to compare with Python's.
program solve
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use rsg
  implicit none
  type(rsg_network) :: start, net
  type(rsg_run_report) :: report
  real(real64) :: x(2, 30), y(30), slopes(1, 2, 30)
  integer :: i, status

  x = reshape([(mod(i * i, 61) / 32d0 - 1, i=0, 59)], shape(x))
  y = x(1, :) * x(2, :)
  slopes(1, :, :) = x(2:1:-1, :)
  call start%create([2, 5, 1], activation='tanh', output='linear', dtype='float64', seed=1)

  net = start
  call net%solve(real(x, real32), real(y, real32), report=report)
  call net%save('automatic')
  print *, report%updates, merge(1, 0, report%ended_by == rsg_by_convergence), report%weight_decay

  net = start
  call net%solve(x, y, rsg_solve_options(weight_decay=1d-3, jacobian_weight=0.5d0, patience=2), &
    report, sample_weight=1 + x(1, :), jacobian=slopes, validation_x=x, validation_y=y / 2)
  call net%save('given')
  print *, report%updates, merge(1, 0, report%ended_by == rsg_by_patience), report%validation_loss

  call net%solve(x, y, rsg_solve_options(weight_decay=-2d0), stat=status)
  print *, status
end program
