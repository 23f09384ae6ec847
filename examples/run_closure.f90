! Runs the slow variables of Lorenz-96 alone: first with nothing in the place of the fast ones, and
! then with the network that learn_closure.cpp saved.
program run_closure
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use rsg
  implicit none

  integer, parameter :: slow = 8, steps = 20000
  real(real64), parameter :: forcing = 20, time_step = 0.005_real64
  type(rsg_network) :: net
  type(rsg_predictor) :: closure

  call net%load('closure.safetensors')
  call closure%create(net, max_rows=slow)
  call climate('no closure', closed=.false.)
  call climate('closure', closed=.true.)
  call closure%free()
  call net%free()

contains

  function stencils(x)
    real(real64), intent(in) :: x(slow)
    real(real64) :: stencils(3, slow)
    stencils(1, :) = cshift(x, -1)
    stencils(2, :) = x
    stencils(3, :) = cshift(x, 1)
  end function

  function tendency(x, closed)
    real(real64), intent(in) :: x(slow)
    logical, intent(in) :: closed
    real(real64) :: tendency(slow), coupling(slow)
    coupling = 0
    if (closed) call closure%predict(stencils(x), coupling)
    tendency = cshift(x, -1) * (cshift(x, 1) - cshift(x, -2)) - x + forcing + coupling
  end function

  subroutine climate(name, closed)
    character(*), intent(in) :: name
    logical, intent(in) :: closed
    real(real64) :: x(slow), mean, square
    integer(int64) :: outside
    integer :: step
    x = [(real(step, real64), step = 1, slow)]
    mean = 0
    square = 0
    outside = 0
    do step = 1, steps  ! the midpoint method
      x = x + time_step * tendency(x + time_step / 2 * tendency(x, closed), closed)
      mean = mean + sum(x) / (slow * steps)
      square = square + sum(x**2) / (slow * steps)
      outside = outside + net%count_outside(stencils(x))
    end do
    print '(a, ": mean ", f0.3, " spread ", f0.3, ", with ", i0, " inputs unlike those of training")', &
      name, mean, sqrt(square - mean**2), outside
  end subroutine

end program
