! Opens an ensemble's file, and prints its results for test_embedding.py.
program ensemble
  use, intrinsic :: iso_fortran_env, only: real64
  use rsg
  implicit none

  type(rsg_network) :: net, member
  type(rsg_predictor) :: predictor
  real(real64) :: x(3, 5), y(2, 5), slopes(2, 3)
  integer :: i, status

  x = reshape([(i / 8.0_real64, i = 0, 14)], shape(x))
  call net%load('ensemble')
  call net%save('again')
  print *, net%members(), net%inputs(), net%outputs(), net%count_outside(x)
  call predictor%create(net, 2)
  call predictor%predict(x, y)
  print *, y
  call predictor%spread(x, y)
  print *, y
  call predictor%jacobian(x(:, 2), slopes)
  print *, transpose(slopes)
  call net%get_member(2, member)
  call member%save('second')
  call net%get_member(0, member, status)
  if (status /= rsg_bad_argument) error stop 'members count from 1'
end program
