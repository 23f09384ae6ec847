! Makes calls that are refused, and prints their messages for test_embedding.py.
program messages
  use, intrinsic :: ieee_arithmetic
  use, intrinsic :: iso_fortran_env, only: real64
  use rsg
  implicit none

  type(rsg_network) :: net
  type(rsg_predictor) :: predictor
  type(rsg_trainer) :: trainer
  real(real64) :: x(2, 5), bad(2, 5), y(3, 5), list(5), values(27), slopes(2, 3), nan
  integer :: stat

  nan = ieee_value(nan, ieee_quiet_nan)
  x = 1
  y = 0
  call net%create([2, 4, 3], activation='relu', output='linear', box=1d0)
  call predictor%create(net, 2)
  call trainer%create(net, rsg_options(learning_rate=0.1d0))

  bad = x
  bad(1, 1) = nan
  call predictor%predict(bad, y, stat)
  call show()
  bad = x
  bad(2, 4) = 1d300
  call net%train(bad, y, 1, stat=stat)
  call show()
  call predictor%predict(2 * y, y, stat)
  call show()
  call predictor%predict(x, y(:, :4), stat)
  call show()
  call predictor%jacobian(x(:, 1), slopes, stat)
  call show()
  call trainer%step(x, y(:, :4), stat=stat)
  call show()
  call trainer%step(x, y(:2, :), stat=stat)
  call show()
  call net%train(x(:, :0), y(:, :0), 1, stat=stat)
  call show()
  list = [0, 1, 2, 3, 0]
  call trainer%step(x, list, stat=stat)
  call show()
  call trainer%step(x, y, sample_weight=1 - list, stat=stat)
  call show()

  values = 0
  values(6) = nan
  call trainer%apply(values, stat)
  call show()
  values(6) = 2
  call net%set_parameters(values, stat=stat)
  call show()
  values(6) = 0
  values(27) = nan
  call net%set_parameters(values, stat=stat)
  call show()
  values = 1
  call net%set_parameters(values)
  call predictor%create(net, 2)
  bad(:, 4) = 3d38
  call predictor%predict(bad, y, stat)
  call show()
  call net%create([2, 0, 3], stat=stat)
  call show()
  call net%create([2, 4, 3], box=1d0, max_norm=1d0, stat=stat)
  call show()

contains

  subroutine show()
    if (stat /= rsg_bad_argument) error stop 'a call was not refused'
    print '(a)', rsg_message()
  end subroutine

end program
